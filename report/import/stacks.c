#include "report/import/stacks.h"

#include "report/import/python_frames.h"
#include "report/symbols/resolver.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum {
    /* The innermost of each are kept. With one more of each, they fit in a definition. */
    MAX_OPERATORS = 16,
    MAX_PYTHON_FRAMES = 150,
    /* Spans that nest deeper than this are left out. */
    MAX_DEPTH = 4096,
};

typedef struct {
    int64_t end_ns;
    uint64_t key; /* of it and all those around it */
    uint32_t name;
    uint32_t caller_line;
    bool has_child;
} open_scope;

typedef MT_ARRAY(open_scope) scope_list;

/* Spans nest within their kind only: a range begins inside the Python function that enters it. */
typedef struct {
    scope_list open[MT_SPAN_CALL];
    /* The thread's last call, if that was an async copy inside an operator. */
    struct {
        int64_t operator_end_ns;
        uint64_t stack;
    } copy;
} thread_state;

/* The first `count` of a thread's open scopes of one kind, which lie around a call. */
typedef struct {
    const open_scope *items;
    size_t count;
} scopes;

struct mt_stacks {
    mt_definitions *definitions;
    const mt_profile *profile;
    const mt_profiled *process;
    mt_map threads;
    mt_map known;         /* of the scopes and the label -> stack id */
    mt_map functions;     /* name -> mt_python_function, zeroed if it is none */
    mt_map calling_lines; /* of the caller and the callee -> line plus 1 */
};

mt_stacks *mt_stacks_new(mt_definitions *definitions, const mt_profiled *process)
{
    mt_stacks *stacks = mt_allocate(sizeof *stacks);
    *stacks = (mt_stacks){
        .definitions = definitions, .profile = definitions->profile, .process = process};
    return stacks;
}

static void free_thread(void *value)
{
    thread_state *thread = value;
    for (int kind = 0; kind < MT_SPAN_CALL; kind++)
        free(thread->open[kind].items);
    free(thread);
}

static void free_function(void *value)
{
    mt_python_function *function = value;
    free(function->file);
    free(function->function);
    free(function);
}

void mt_stacks_free(mt_stacks *stacks)
{
    mt_map_clear(&stacks->threads, free_thread);
    mt_map_clear(&stacks->known, free);
    mt_map_clear(&stacks->functions, free_function);
    mt_map_clear(&stacks->calling_lines, free);
    free(stacks);
}

static scopes open_after(const scope_list *list, int64_t at_ns)
{
    size_t count = list->count;
    while (count > 0 && list->items[count - 1].end_ns <= at_ns)
        count--;
    return (scopes){list->items, count};
}

static uint64_t key_of(scopes around)
{
    return around.count ? around.items[around.count - 1].key : 0;
}

static const char *name_at(const mt_stacks *stacks, scopes around, size_t index)
{
    return index < around.count ? mt_profile_text(stacks->profile, around.items[index].name) : "";
}

void mt_stacks_enter(mt_stacks *stacks, const mt_span *scope)
{
    if (!scope->name)
        return;
    thread_state *thread = mt_map_obtain(&stacks->threads, scope->thread, sizeof *thread);
    scope_list *list = &thread->open[scope->kind];
    scopes around = open_after(list, scope->start_ns);
    /* Each instance of a module has its own name, and is in no frame. */
    const char *text = mt_profile_text(stacks->profile, scope->name);
    uint32_t name = strncmp(text, "nn.Module: ", strlen("nn.Module: ")) == 0 ? 0 : scope->name;
    uint64_t key = mt_key(mt_key(key_of(around), name), scope->caller_line);
    list->count = around.count;
    if (around.count) {
        /* Older versions of PyTorch record an operator again when they dispatch it. */
        open_scope *parent = &list->items[around.count - 1];
        if (scope->kind == MT_SPAN_OPERATOR && parent->name == name && !parent->has_child)
            return;
        parent->has_child = true;
    }
    if (list->count < MAX_DEPTH)
        *MT_PUSH(list) = (open_scope){scope->end_ns, key, name, scope->caller_line, false};
}

/* NULL if the scope is no Python function. */
static const mt_python_function *function_at(mt_stacks *stacks, scopes python, size_t index)
{
    uint32_t name = python.items[index].name;
    mt_python_function *function = mt_map_get(&stacks->functions, name);
    if (!function) {
        function = mt_map_obtain(&stacks->functions, name, sizeof *function);
        mt_python_function_of(name_at(stacks, python, index), stacks->profile->path, function);
    }
    return function->file ? function : NULL;
}

static const char *callee_of(mt_stacks *stacks, scopes python, size_t caller)
{
    const mt_python_function *callee =
        caller + 1 < python.count ? function_at(stacks, python, caller + 1) : NULL;
    return callee ? callee->function : name_at(stacks, python, caller + 1);
}

/* The line that the function had reached; 0 if that is not known. */
static uint64_t line_reached(mt_stacks *stacks, scopes python, size_t index)
{
    const mt_python_function *function = function_at(stacks, python, index);
    if (index + 1 == python.count)
        return 0;
    if (python.items[index + 1].caller_line || !function->is_users)
        return python.items[index + 1].caller_line;
    uint64_t key = mt_key(python.items[index].name, python.items[index + 1].name);
    uint64_t *line = mt_map_obtain(&stacks->calling_lines, key, sizeof *line);
    if (!*line)
        *line = mt_python_calling_line(function, callee_of(stacks, python, index)) + 1;
    return *line - 1;
}

/* `inner` is what the innermost Python function called. Returns the number of frames. */
static size_t write_python(mt_stacks *stacks, scopes python, const char *inner, uint64_t *frames)
{
    size_t count = 0;
    bool has_users = false;
    for (size_t i = python.count; i-- > 0 && count < MAX_PYTHON_FRAMES;) {
        const mt_python_function *function = function_at(stacks, python, i);
        if (!function)
            continue;
        uint64_t line = line_reached(stacks, python, i);
        char *name = mt_format("%s", function->function);
        if (function->is_users && !has_users && !line) {
            const char *callee = i + 1 < python.count ? callee_of(stacks, python, i) : inner;
            mt_append(&name, MT_UNKNOWN_LINE_MARK "%s)", *callee ? callee : "a module");
        }
        has_users |= function->is_users;
        uint64_t *frame = &frames[3 * count++];
        frame[0] = mt_define_string(stacks->definitions, function->file);
        frame[1] = mt_define_string(stacks->definitions, name);
        frame[2] = line ? line : function->line;
        free(name);
    }
    return count;
}

/* The outermost of ATen's operators is the one that the program's line stands for. */
static const char *called_operator(const mt_stacks *stacks, scopes operators)
{
    for (size_t i = 0; i < operators.count; i++) {
        if (strncmp(name_at(stacks, operators, i), "aten::", strlen("aten::")) == 0)
            return name_at(stacks, operators, i);
    }
    return name_at(stacks, operators, operators.count - 1);
}

/* "aten::to h2d in step #". Numbers go, or each turn of a loop would be a site of its own. */
static char *make_label(const char *function, const mt_call *call, const char *range)
{
    char *label = mt_format("%s", function);
    if (call->call_class == MT_CALL_COPY && call->direction)
        mt_append(&label, " %s", mt_direction_name(call->direction));
    size_t length = strlen(label);
    if (*range)
        mt_append(&label, " in %s", range);
    char *to = label + length;
    for (const char *from = to; *from; from++) {
        if (!isdigit((unsigned char)*from))
            *to++ = *from;
        else if (to[-1] != '#')
            *to++ = '#';
    }
    *to = '\0';
    return label;
}

static uint64_t write_stack(mt_stacks *stacks, const char *label, scopes operators, scopes python,
                            bool is_borrowed, const char *inner)
{
    static const char *const modules[MT_VIA_COUNT] = {
        [MT_VIA_CUDA] = "<cuda>", [MT_VIA_TORCH] = "<torch>", [MT_VIA_CUPY] = "<cupy>"};
    const char *module = modules[stacks->process->framework];
    uint64_t native[2 * (MAX_OPERATORS + 1)];
    size_t native_count = 0;
    if (label)
        mt_define_named_frame(stacks->definitions, module, label, &native[2 * native_count++]);
    for (size_t i = operators.count; i-- > 0 && operators.count - i <= MAX_OPERATORS;)
        mt_define_named_frame(stacks->definitions, module, name_at(stacks, operators, i),
                              &native[2 * native_count++]);
    uint64_t frames[3 * (MAX_PYTHON_FRAMES + 1)] = {0};
    if (is_borrowed)
        frames[1] = mt_define_string(stacks->definitions, MT_BORROWED_FRAMES);
    size_t python_count =
        is_borrowed + write_python(stacks, python, inner, &frames[is_borrowed ? 3 : 0]);
    return mt_define_stack(stacks->definitions, native, native_count, frames, python_count);
}

static uint64_t stack_of_scopes(mt_stacks *stacks, const thread_state *thread, int64_t at_ns,
                                const char *api, const mt_call *call)
{
    scopes ranges = open_after(&thread->open[MT_SPAN_RANGE], at_ns);
    scopes operators = open_after(&thread->open[MT_SPAN_OPERATOR], at_ns);
    scopes python = open_after(&thread->open[MT_SPAN_PYTHON], at_ns);
    /* Autograd's threads work while the main thread waits in backward(). */
    const thread_state *main_thread = mt_map_get(&stacks->threads, stacks->process->pid);
    bool may_borrow = python.count == 0 && operators.count > 0 && main_thread;
    if (may_borrow)
        python = open_after(&main_thread->open[MT_SPAN_PYTHON], at_ns);
    const char *inner = operators.count ? called_operator(stacks, operators) : api;
    char *label = python.count && operators.count
                      ? NULL
                      : make_label(inner, call, name_at(stacks, ranges, ranges.count - 1));
    bool is_borrowed = may_borrow && python.count;
    uint64_t key = mt_key(mt_key(key_of(python), is_borrowed),
                          mt_key(key_of(operators), label ? mt_text_key(label, 0) : 0));
    uint64_t *stack = mt_map_obtain(&stacks->known, key, sizeof *stack);
    if (!*stack)
        *stack = write_stack(stacks, label, operators, python, is_borrowed, inner);
    free(label);
    return *stack;
}

void mt_stacks_place(mt_stacks *stacks, const mt_span *span, const char *api, mt_call *call)
{
    thread_state *thread = mt_map_obtain(&stacks->threads, span->thread, sizeof *thread);
    /* The scopes' clock may differ a little from CUPTI's, so the call's middle decides. */
    int64_t at_ns = span->start_ns + (span->end_ns - span->start_ns) / 2;
    scopes ranges = open_after(&thread->open[MT_SPAN_RANGE], at_ns);
    scopes operators = open_after(&thread->open[MT_SPAN_OPERATOR], at_ns);
    call->range = mt_define_string(stacks->definitions, name_at(stacks, ranges, ranges.count - 1));
    /* An operator's blocking copy is an async one and a synchronise, which share their site. */
    if (span->backtrace)
        call->stack = mt_define_backtrace(stacks->definitions, span->backtrace);
    else if (call->call_class == MT_CALL_SYNC_STREAM && thread->copy.stack &&
             at_ns < thread->copy.operator_end_ns)
        call->stack = thread->copy.stack;
    else
        call->stack = stack_of_scopes(stacks, thread, at_ns, api, call);
    bool is_copy = call->call_class == MT_CALL_COPY && operators.count;
    thread->copy.stack = is_copy ? call->stack : 0;
    thread->copy.operator_end_ns = is_copy ? operators.items[operators.count - 1].end_ns : 0;
}
