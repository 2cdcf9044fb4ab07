#include "interpose/python/python.h"

#include "trace/records.h"

#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

enum {
    OWNED_BY_GENERATOR = 1,
    OWNED_BY_C_STACK = 3, /* a placeholder where C code entered the interpreter */
    /* Ends the walk of a list that turned into a ring while it was read. */
    MAX_LINKS = 4 * MT_PYTHON_MAX_FRAMES,
    MAX_THREADS = 4096,
    /* A walk of a running thread fails when it meets a frame that is being replaced. */
    BORROW_ATTEMPTS = 3,
    /* No page is smaller, so the start of an address's block is readable if the address is. */
    BLOCK_BYTES = 4096,
    MAX_FRAME_BYTES = 104,
    VERDICT_SLOTS = 4096,
};

enum {
    NOT_FOUND,
    FINDING,
    FOUND
};
static int search; /* atomic; FOUND publishes `python` */
static mt_python_runtime python;

/* Atomic, and only a hint: it is checked before each use. A fork may change the main thread. */
static uintptr_t main_thread_hint;
static pid_t hint_pid;

/* Atomic: the identities of code objects, with whether they are a library's in the lowest bit. */
static uint64_t verdicts[VERDICT_SLOTS];

/* A guarded copy of some frames. From 3.11 a frame's callers lie just below it. */
typedef struct {
    uintptr_t start;
    uintptr_t end;
    uint8_t bytes[BLOCK_BYTES + MAX_FRAME_BYTES];
} window;

/* Frames whose code objects are yet to be read. */
typedef struct {
    size_t count;
    uintptr_t codes[MT_PYTHON_CODE_BATCH];
    intptr_t units[MT_PYTHON_CODE_BATCH];
    bool in_generator[MT_PYTHON_CODE_BATCH];
} frame_batch;

void mt_python_start(void)
{
    int expected = NOT_FOUND;
    mt_python_runtime found;
    if (__atomic_load_n(&search, __ATOMIC_RELAXED) == NOT_FOUND && mt_python_find(&found) &&
        __atomic_compare_exchange_n(&search, &expected, FINDING, false, __ATOMIC_RELAXED,
                                    __ATOMIC_RELAXED)) {
        python = found;
        __atomic_store_n(&search, FOUND, __ATOMIC_RELEASE);
    }
}

bool mt_python_is_found(void)
{
    return __atomic_load_n(&search, __ATOMIC_ACQUIRE) == FOUND;
}

static const uint8_t *view_frame(mt_peek_mode mode, window *view, uintptr_t frame)
{
    if (mode == MT_PEEK_TRUSTED)
        return mt_piece(frame, 0).iov_base;
    uintptr_t end = frame + (uintptr_t)python.layout->frame_bytes;
    if (end < frame)
        return NULL;
    if (frame < view->start || end > view->end) {
        view->start = frame - frame % BLOCK_BYTES;
        view->end = end;
        if (!mt_peek(mode, view->start, end - view->start, view->bytes))
            return NULL;
    }
    return view->bytes + (frame - view->start);
}

static void add_to_batch(frame_batch *batch, const uint8_t *frame)
{
    const mt_python_layout *layout = python.layout;
    int owner = layout->frame_owner == MT_PY_ABSENT ? 0 : frame[layout->frame_owner];
    if (owner == OWNED_BY_C_STACK)
        return;
    uintptr_t code = mt_word_at(frame, layout->frame_code);
    uintptr_t instructions = code + (uintptr_t)layout->code_bytes;
    batch->codes[batch->count] = code;
    batch->in_generator[batch->count] = owner == OWNED_BY_GENERATOR;
    batch->units[batch->count++] =
        layout->minor == 10
            ? mt_int_at(frame, layout->frame_position)
            : (intptr_t)(mt_word_at(frame, layout->frame_position) - instructions) / 2;
}

static bool flush_batch(frame_batch *batch, mt_python_stack *stack)
{
    mt_python_code codes[MT_PYTHON_CODE_BATCH];
    if (!mt_python_read_codes(&python, stack->mode, batch->codes, batch->count, codes))
        return false;
    for (size_t i = 0; i < batch->count && stack->count < MT_PYTHON_MAX_FRAMES; i++) {
        /* As in a traceback, a frame that is still being set up does not count. */
        if (batch->in_generator[i] || batch->units[i] >= codes[i].prologue_units)
            stack->frames[stack->count++] = (mt_python_frame){codes[i], (int32_t)batch->units[i]};
    }
    batch->count = 0;
    return true;
}

/* `state` is a copy of the start of a thread's state. */
static bool walk(const uint8_t *state, mt_python_stack *stack)
{
    const mt_python_layout *layout = python.layout;
    stack->count = 0;
    uintptr_t address = mt_word_at(state, layout->thread_frame);
    if (address && layout->cframe_frame != MT_PY_ABSENT &&
        !mt_peek(stack->mode, address + (uintptr_t)layout->cframe_frame, sizeof address, &address))
        return false;
    window view;
    view.start = view.end = 0;
    frame_batch batch = {0};
    for (int links = 0; address && stack->count < MT_PYTHON_MAX_FRAMES; links++) {
        const uint8_t *frame = view_frame(stack->mode, &view, address);
        if (!frame || links == MAX_LINKS)
            return false;
        add_to_batch(&batch, frame);
        if (batch.count == MT_PYTHON_CODE_BATCH && !flush_batch(&batch, stack))
            return false;
        address = mt_word_at(frame, layout->frame_previous);
    }
    return flush_batch(&batch, stack);
}

/* New threads join the list at its head, so the last one started the interpreter. */
static bool read_main_thread(uint8_t state[MT_PY_THREAD_BYTES])
{
    void *interpreter = python.main_interpreter();
    if (!interpreter)
        return false;
    pid_t pid = getpid();
    bool hinted = __atomic_load_n(&hint_pid, __ATOMIC_ACQUIRE) == pid;
    uintptr_t address = __atomic_load_n(&main_thread_hint, __ATOMIC_RELAXED);
    if (!hinted)
        address = (uintptr_t)python.first_thread_state(interpreter);
    for (int i = 0; address && i < MAX_THREADS; i++) {
        if (!mt_peek(MT_PEEK_GUARDED, address, MT_PY_THREAD_BYTES, state) ||
            mt_word_at(state, MT_PY_THREAD_INTERPRETER) != (uintptr_t)interpreter)
            break;
        if (!mt_word_at(state, MT_PY_THREAD_NEXT)) {
            __atomic_store_n(&main_thread_hint, address, __ATOMIC_RELAXED);
            __atomic_store_n(&hint_pid, pid, __ATOMIC_RELEASE);
            return true;
        }
        address = mt_word_at(state, MT_PY_THREAD_NEXT);
    }
    __atomic_store_n(&hint_pid, 0, __ATOMIC_RELAXED);
    return false;
}

/* Not inlined, so that its buffer is not on the stack during a walk. */
__attribute__((noinline)) static bool is_library(const mt_python_code *code)
{
    uint64_t *slot = &verdicts[(code->identity >> 1) % VERDICT_SLOTS];
    uint64_t verdict = __atomic_load_n(slot, __ATOMIC_RELAXED);
    if ((verdict | 1) != (code->identity | 1)) {
        char file[MT_PYTHON_TEXT_BYTES];
        mt_python_read_text(python.layout, MT_PEEK_GUARDED, code->file, file);
        bool library = strstr(file, "/site-packages/") || strstr(file, "/dist-packages/") ||
                       strstr(file, "/lib/python3") || strstr(file, "/lib64/python3") ||
                       strstr(file, "<frozen ");
        verdict = (code->identity & ~UINT64_C(1)) | library;
        __atomic_store_n(slot, verdict, __ATOMIC_RELAXED);
    }
    return verdict & 1;
}

static uint64_t hash_of(const mt_python_stack *stack)
{
    if (stack->count == 0)
        return 0;
    uint64_t marks[MT_PYTHON_MAX_FRAMES];
    for (size_t i = 0; i < stack->count; i++)
        marks[i] = stack->frames[i].code.identity + (uint32_t)stack->frames[i].unit;
    return (XXH3_64bits(marks, stack->count * sizeof *marks) << 2) + 1 + stack->borrowed;
}

uint64_t mt_python_drop_library_frames(mt_python_stack *stack)
{
    size_t first = 0;
    while (first < stack->count && is_library(&stack->frames[first].code))
        first++;
    /* The whole program is installed as a package. */
    if (first == stack->count)
        first = 0;
    stack->count -= first;
    /* One place is left for the marker. */
    if (stack->count == MT_PYTHON_MAX_FRAMES)
        stack->count--;
    memmove(stack->frames, stack->frames + first, stack->count * sizeof *stack->frames);
    return hash_of(stack);
}

static bool walk_main_thread(mt_python_stack *stack)
{
    stack->mode = MT_PEEK_GUARDED;
    stack->is_running = true;
    for (int attempt = 0; attempt < BORROW_ATTEMPTS; attempt++) {
        uint8_t state[MT_PY_THREAD_BYTES];
        if (read_main_thread(state) && walk(state, stack))
            return true;
    }
    return false;
}

static bool borrow(mt_python_stack *stack)
{
    stack->borrowed = true;
    /* Where a running thread is inside a library is chance, and would make every stack a new one.
     */
    return walk_main_thread(stack) && mt_python_drop_library_frames(stack);
}

/* The interpreter clears its flag before it frees any thread's state. */
static bool is_alive(void)
{
    return mt_python_is_found() && python.is_initialized();
}

static bool read_frames(mt_python_stack *stack, bool on_first_thread, bool may_borrow)
{
    if (!is_alive())
        return false;
    stack->mode = on_first_thread ? MT_PEEK_TRUSTED : MT_PEEK_GUARDED;
    uintptr_t own = (uintptr_t)python.this_thread_state();
    uint8_t state[MT_PY_THREAD_BYTES];
    if (own && !(mt_peek(stack->mode, own, sizeof state, state) && walk(state, stack)))
        return false;
    stack->on_main = stack->count > 0 && !mt_word_at(state, MT_PY_THREAD_NEXT);
    return stack->count > 0 || (may_borrow && !(own && on_first_thread) && borrow(stack));
}

static void clear(mt_python_stack *stack)
{
    stack->count = 0;
    stack->borrowed = stack->is_running = stack->on_main = false;
}

static uint64_t capture(mt_python_stack *stack, bool on_first_thread, bool may_borrow)
{
    clear(stack);
    if (!read_frames(stack, on_first_thread, may_borrow))
        stack->count = 0;
    return hash_of(stack);
}

uint64_t mt_python_capture_main(mt_python_stack *stack)
{
    clear(stack);
    if (!(is_alive() && walk_main_thread(stack)))
        stack->count = 0;
    return hash_of(stack);
}

uint64_t mt_python_capture(mt_python_stack *stack, bool on_first_thread)
{
    return capture(stack, on_first_thread, true);
}

uint64_t mt_python_capture_own(mt_python_stack *stack, bool on_first_thread)
{
    return capture(stack, on_first_thread, false);
}

/* A running thread can free code while it is being read, and other code's table may then lie there.
 * Like code may even be back in its place by the time of the check, so the line is read twice. */
static uint64_t line_of(const mt_python_stack *stack, const mt_python_frame *frame)
{
    uint64_t line = mt_python_read_line(python.layout, stack->mode, &frame->code, frame->unit);
    mt_python_code now;
    bool has_changed =
        stack->is_running &&
        !(mt_python_read_codes(&python, stack->mode, &frame->code.address, 1, &now) &&
          now.identity == frame->code.identity &&
          mt_python_read_line(python.layout, stack->mode, &now, frame->unit) == line);
    return has_changed ? 0 : line;
}

size_t mt_python_describe(const mt_python_stack *stack, uint64_t (*intern)(const char *text),
                          uint64_t numbers[3 * MT_PYTHON_MAX_FRAMES])
{
    uint64_t *at = numbers;
    if (stack->count && stack->borrowed) {
        *at++ = 0;
        *at++ = intern(MT_BORROWED_FRAMES);
        *at++ = 0;
    }
    for (size_t i = 0; i < stack->count; i++) {
        const mt_python_frame *frame = &stack->frames[i];
        char text[MT_PYTHON_TEXT_BYTES];
        mt_python_read_text(python.layout, stack->mode, frame->code.file, text);
        *at++ = intern(text);
        mt_python_read_text(python.layout, stack->mode, frame->code.function, text);
        *at++ = intern(text);
        *at++ = line_of(stack, frame);
    }
    return (size_t)(at - numbers) / 3;
}
