#include "interpose/python/python.h"

#include "interpose/message.h"
#include "trace/records.h"

#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

enum {
    OWNED_BY_GENERATOR = 1,
    /* From this owner on, a frame is a placeholder where C code entered the interpreter. */
    OWNED_BY_INTERPRETER = 3,
    /* From 3.14 a frame's reference to its code has flags here. */
    REFERENCE_TAG_BITS = 3,
    /* Ends the walk of a list that turned into a ring while it was read. */
    MAX_LINKS = 4 * MT_PYTHON_MAX_FRAMES,
    MAX_THREADS = 4096,
    /* A walk of a running thread fails when it meets a frame that is being replaced. */
    BORROW_ATTEMPTS = 3,
    SEEN_SLOTS = 64,
    VERDICT_SLOTS = 4096,
};

enum {
    NOT_FOUND,
    FINDING, /* and for good, if the version is not known */
    FOUND
};
static int search; /* atomic; FOUND publishes `python` */
static mt_python_runtime python;

/* Atomic, and only a hint: it is checked before each use. A fork may change the main thread. */
static uintptr_t main_thread_hint;
static pid_t hint_pid;

/* Atomic: the identities of code objects, with whether they are a library's in the lowest bit. */
static uint64_t verdicts[VERDICT_SLOTS];

/* What a walk needs of a frame. */
typedef struct {
    uintptr_t code;
    uintptr_t previous;
    uintptr_t position;
    int32_t tlbc_index;
    int owner;
} frame_fields;

void mt_python_start(void)
{
    int expected = NOT_FOUND;
    mt_python_runtime found;
    if (__atomic_load_n(&search, __ATOMIC_RELAXED) != NOT_FOUND || !mt_python_find(&found) ||
        !__atomic_compare_exchange_n(&search, &expected, FINDING, false, __ATOMIC_RELAXED,
                                     __ATOMIC_RELAXED))
        return;
    python = found;
    if (found.layout)
        __atomic_store_n(&search, FOUND, __ATOMIC_RELEASE);
    else
        mt_warn("no Python lines: memtrace cannot read this build of Python %.*s. Sites are native "
                "frames.",
                (int)strcspn(found.version, " "), found.version);
}

bool mt_python_is_found(void)
{
    return __atomic_load_n(&search, __ATOMIC_ACQUIRE) == FOUND;
}

static bool read_word(mt_viewer *viewer, uintptr_t address, uintptr_t *word)
{
    const uint8_t *bytes = mt_view(viewer, address, sizeof *word);
    if (bytes)
        *word = mt_word_at(bytes, 0);
    return bytes != NULL;
}

static bool read_frame(mt_viewer *viewer, uintptr_t address, frame_fields *out)
{
    const mt_python_layout *layout = python.layout;
    const uint8_t *frame = mt_view(viewer, address, (size_t)layout->frame_bytes);
    if (!frame)
        return false;
    out->code = mt_word_at(frame, layout->frame_code) & ~(uintptr_t)REFERENCE_TAG_BITS;
    out->previous = mt_word_at(frame, layout->frame_previous);
    out->position = layout->minor <= 10 ? (uintptr_t)mt_int_at(frame, layout->frame_position)
                                        : mt_word_at(frame, layout->frame_position);
    out->tlbc_index =
        layout->frame_tlbc_index == MT_PY_ABSENT ? 0 : mt_int_at(frame, layout->frame_tlbc_index);
    out->owner = layout->frame_owner == MT_PY_ABSENT ? 0 : frame[layout->frame_owner];
    return true;
}

/* In a free-threaded build from 3.14, each further thread runs a copy of the instructions. Any
 * thread may replace the list of copies, so even the first must not trust it. */
__attribute__((noinline)) static bool find_copy(mt_viewer *viewer, const frame_fields *frame,
                                                uintptr_t *instructions)
{
    mt_viewer guarded = {.mode = MT_PEEK_GUARDED};
    uintptr_t copies = 0;
    return read_word(viewer, frame->code + (uintptr_t)python.layout->code_tlbc, &copies) &&
           read_word(viewer->mode == MT_PEEK_GUARDED ? viewer : &guarded,
                     copies + MT_PY_COPIES_ENTRIES + (uintptr_t)frame->tlbc_index * sizeof copies,
                     instructions);
}

static bool find_unit(mt_viewer *viewer, const frame_fields *frame, int32_t *unit)
{
    const mt_python_layout *layout = python.layout;
    uintptr_t start = layout->minor <= 10 ? 0 : frame->code + (uintptr_t)layout->code_bytes;
    if (frame->tlbc_index && !find_copy(viewer, frame, &start))
        return false;
    /* Only 3.10 counts in instructions; the others count in bytes. */
    intptr_t offset = (intptr_t)(frame->position - start);
    *unit = (int32_t)(layout->minor == 10 ? offset : offset >> 1);
    return true;
}

/* Most frames of a model run the same few functions, so a walk reads each only once. `seen` has
 * places in the stack, by the address of their code. */
static bool add_frame(mt_viewer *viewer, const frame_fields *frame, uint8_t seen[SEEN_SLOTS],
                      mt_python_stack *stack)
{
    mt_python_frame *added = &stack->frames[stack->count];
    uint8_t *place = &seen[(frame->code / 16 ^ frame->code / 1024) % SEEN_SLOTS];
    if (*place < stack->count && stack->frames[*place].code.address == frame->code)
        added->code = stack->frames[*place].code;
    else if (!mt_python_read_code(&python, viewer, frame->code, &added->code))
        return false;
    *place = (uint8_t)stack->count;
    if (!find_unit(viewer, frame, &added->unit))
        return false;
    /* As in a traceback, a frame that is still being set up does not count. */
    stack->count += frame->owner == OWNED_BY_GENERATOR || added->unit >= added->code.prologue_units;
    return true;
}

/* `state` is a view of a thread's state, or NULL. */
static bool walk(mt_viewer *viewer, const uint8_t *state, mt_python_stack *stack)
{
    const mt_python_layout *layout = python.layout;
    stack->count = 0;
    if (!state)
        return false;
    uintptr_t address = mt_word_at(state, layout->thread_frame);
    if (address && layout->cframe_frame != MT_PY_ABSENT &&
        !read_word(viewer, address + (uintptr_t)layout->cframe_frame, &address))
        return false;
    uint8_t seen[SEEN_SLOTS] = {0};
    for (int links = 0; address && stack->count < MT_PYTHON_MAX_FRAMES; links++) {
        frame_fields frame;
        if (links == MAX_LINKS || !read_frame(viewer, address, &frame) ||
            (frame.owner < OWNED_BY_INTERPRETER && !add_frame(viewer, &frame, seen, stack)))
            return false;
        address = frame.previous;
    }
    return true;
}

/* New threads join the list at its head, so the last one started the interpreter. */
static const uint8_t *view_main_thread(mt_viewer *viewer)
{
    void *interpreter = python.main_interpreter();
    if (!interpreter)
        return NULL;
    pid_t pid = getpid();
    bool hinted = __atomic_load_n(&hint_pid, __ATOMIC_ACQUIRE) == pid;
    uintptr_t address = __atomic_load_n(&main_thread_hint, __ATOMIC_RELAXED);
    if (!hinted)
        address = (uintptr_t)python.first_thread_state(interpreter);
    for (int i = 0; address && i < MAX_THREADS; i++) {
        const uint8_t *state = mt_view(viewer, address, MT_PY_THREAD_BYTES);
        if (!state || mt_word_at(state, MT_PY_THREAD_INTERPRETER) != (uintptr_t)interpreter)
            break;
        if (!mt_word_at(state, MT_PY_THREAD_NEXT)) {
            __atomic_store_n(&main_thread_hint, address, __ATOMIC_RELAXED);
            __atomic_store_n(&hint_pid, pid, __ATOMIC_RELEASE);
            return state;
        }
        address = mt_word_at(state, MT_PY_THREAD_NEXT);
    }
    __atomic_store_n(&hint_pid, 0, __ATOMIC_RELAXED);
    return NULL;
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

/* The viewer must be a guarded one. */
static bool walk_main_thread(mt_viewer *viewer, mt_python_stack *stack)
{
    stack->mode = MT_PEEK_GUARDED;
    stack->is_running = true;
    for (int attempt = 0; attempt < BORROW_ATTEMPTS; attempt++) {
        if (attempt > 0)
            mt_viewer_refresh(viewer);
        if (walk(viewer, view_main_thread(viewer), stack))
            return true;
    }
    return false;
}

static bool borrow(mt_viewer *viewer, mt_python_stack *stack)
{
    stack->borrowed = true;
    /* Where a running thread is inside a library is chance, and would make every stack a new one.
     */
    return walk_main_thread(viewer, stack) && mt_python_drop_library_frames(stack);
}

/* The interpreter clears its flag before it frees any thread's state. */
static bool is_alive(void)
{
    return mt_python_is_found() && python.is_initialized();
}

static bool walk_own_thread(mt_viewer *viewer, uintptr_t own, mt_python_stack *stack)
{
    const uint8_t *state = mt_view(viewer, own, MT_PY_THREAD_BYTES);
    bool is_main = state && !mt_word_at(state, MT_PY_THREAD_NEXT);
    if (!walk(viewer, state, stack))
        return false;
    stack->on_main = is_main && stack->count > 0;
    return true;
}

static bool read_frames(mt_python_stack *stack, bool on_first_thread, bool may_borrow)
{
    if (!is_alive())
        return false;
    uintptr_t own = (uintptr_t)python.this_thread_state();
    if (!own && !may_borrow)
        return false;
    stack->mode = own && on_first_thread ? MT_PEEK_TRUSTED : MT_PEEK_GUARDED;
    mt_viewer viewer;
    mt_viewer_open(&viewer, stack->mode);
    bool is_read = (!own || walk_own_thread(&viewer, own, stack)) &&
                   (stack->count > 0 ||
                    (may_borrow && stack->mode == MT_PEEK_GUARDED && borrow(&viewer, stack)));
    mt_viewer_close(&viewer);
    return is_read;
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
    if (!is_alive())
        return 0;
    mt_viewer viewer;
    mt_viewer_open(&viewer, MT_PEEK_GUARDED);
    if (!walk_main_thread(&viewer, stack))
        stack->count = 0;
    mt_viewer_close(&viewer);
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
    mt_viewer viewer = {.mode = stack->mode};
    mt_python_code now;
    bool has_changed =
        stack->is_running &&
        !(mt_python_read_code(&python, &viewer, frame->code.address, &now) &&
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
