/* The Python stack behind a CUDA call, read from the interpreter's own structures. Capturing takes
 * no lock, allocates nothing and works with the GIL held or released. Any thread; a captured stack
 * is described by the same thread, before it goes back to Python. errno may change.
 *
 * The process's first thread reads its own frames with plain loads. Other threads have the
 * kernel copy them (interpose/peek.h), because the interpreter may free them at any moment as it
 * exits. Names and lines are decoded only the first time that a stack is seen.
 * tests/labels/python_cost.py measures the cost. */
#ifndef MEMTRACE_INTERPOSE_PYTHON_PYTHON_H
#define MEMTRACE_INTERPOSE_PYTHON_PYTHON_H

#include "interpose/python/python_code.h"

enum {
    /* The innermost ones are kept. Frameworks put up to some dozens below the user's line. */
    MT_PYTHON_MAX_FRAMES = 100,
};

typedef struct {
    mt_python_code code;
    int32_t unit; /* which instruction */
} mt_python_frame;

typedef struct {
    size_t count;
    mt_peek_mode mode;
    bool borrowed;   /* the main thread's frames, since the caller has none */
    bool is_running; /* they are another thread's, which goes on while they are read */
    bool on_main;    /* they are the caller's own, and it started the interpreter */
    mt_python_frame frames[MT_PYTHON_MAX_FRAMES];
} mt_python_stack;

/* Looks for the interpreter among the loaded modules. Returns at once if it was found before, so
 * call it again whenever the program may have loaded more libraries. */
void mt_python_start(void);

bool mt_python_is_found(void);

/* Returns a hash of the frames, or 0 if there are none. Only the process's first thread may read
 * its own frames directly: the interpreter frees those of other threads under them at exit. */
uint64_t mt_python_capture(mt_python_stack *stack, bool on_first_thread);

/* The same, but never borrows. */
uint64_t mt_python_capture_own(mt_python_stack *stack, bool on_first_thread);

/* The main thread's frames, for another thread that samples it. */
uint64_t mt_python_capture_main(mt_python_stack *stack);

/* Drops the frames inside the user's innermost line, and returns the new hash. */
uint64_t mt_python_drop_library_frames(mt_python_stack *stack);

/* Fills in file, function and line for each frame, as MT_DEFINE_STACK wants them, and returns how
 * many frames that made. `intern` gives the id of a text. */
size_t mt_python_describe(const mt_python_stack *stack, uint64_t (*intern)(const char *text),
                          uint64_t numbers[3 * MT_PYTHON_MAX_FRAMES]);

#endif
