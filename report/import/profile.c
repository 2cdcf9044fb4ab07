#include "report/import/profile.h"

#include "report/import/store.h"
#include "trace/codec.h"

#include <stdlib.h>
#include <string.h>

/* What stays in memory is bounded by these. Real profiles stay far below them. */
enum {
    MAX_PROCESSES = 4096,
    MAX_NAMED_RANGES = 100000,
    MAX_KEPT_BYTES = 128 << 20, /* of names and backtraces */
    BYTES_PER_ENTRY = 96,       /* for the tables that lead to one */
    MAX_DETAILS = 1 << 20,      /* of one call */
};

enum {
    EVENT_KIND = MT_SPAN_CALL + 1
};

/* Half of what a trace allows, which leaves room to move a process's start. */
#define MAX_LIFE_NS ((int64_t)(MT_MAX_NS / 2))

typedef struct {
    uint32_t number;
    char text[];
} name_entry;

struct mt_profile_parts {
    mt_store *store;
    mt_map processes;
    MT_ARRAY(name_entry *) names; /* by number less 1 */
    mt_map names_by_hash;
    mt_map backtrace_numbers;
    size_t named_ranges;
    size_t kept_bytes;
    union {
        mt_span span;
        mt_event event;
    } current;
};

mt_profile *mt_profile_new(const char *path)
{
    mt_profile *profile = mt_allocate(sizeof *profile);
    profile->path = path;
    profile->parts = mt_allocate(sizeof *profile->parts);
    profile->parts->store = mt_store_new();
    return profile;
}

static void free_process(void *value)
{
    mt_profiled *process = value;
    for (size_t i = 0; i < process->facts.count; i++)
        free(process->facts.items[i].value);
    free(process->facts.items);
    mt_map_clear(&process->stream_kinds, free);
    free(process);
}

void mt_profile_free(mt_profile *profile)
{
    mt_profile_parts *parts = profile->parts;
    mt_store_free(parts->store);
    mt_map_clear(&parts->processes, free_process);
    mt_map_clear(&parts->names_by_hash, free);
    mt_map_clear(&parts->backtrace_numbers, free);
    for (size_t i = 0; i < profile->backtraces.count; i++)
        free(profile->backtraces.items[i]);
    for (size_t i = 0; i < profile->notes.count; i++)
        free(profile->notes.items[i]);
    free(parts->names.items);
    free(parts);
    free(profile->backtraces.items);
    free(profile->notes.items);
    free(profile->processes.items);
    free(profile->tool);
    free(profile);
}

bool mt_profile_fail(mt_profile *profile, const char *format, ...)
{
    if (profile->failed)
        return false;
    va_list arguments;
    va_start(arguments, format);
    char *cause = mt_vformat(format, arguments);
    va_end(arguments);
    profile->failed = true;
    mt_fail(&profile->error, "%s: %s", profile->path, cause);
    free(cause);
    return false;
}

static void check_store(mt_profile *profile)
{
    const char *failure = mt_store_failure(profile->parts->store);
    if (failure)
        mt_profile_fail(profile, "cannot sort its events: %s; set TMPDIR to a folder with room",
                        failure);
}

mt_profiled *mt_profile_process(mt_profile *profile, uint64_t key)
{
    mt_map *processes = &profile->parts->processes;
    size_t count = processes->count;
    mt_profiled *process = mt_map_obtain(processes, key, sizeof *process);
    if (processes->count == count)
        return process;
    *process = (mt_profiled){
        .index = count, .first_ns = INT64_MAX, .last_ns = INT64_MIN, .lacks = MT_ALL_EVIDENCE};
    *MT_PUSH(&profile->processes) = process;
    if (count == MAX_PROCESSES)
        mt_profile_fail(profile, "it has more than %d processes", MAX_PROCESSES);
    return process;
}

void mt_profiled_fact(mt_profiled *process, int device, const char *key, const char *value)
{
    if (!value || !*value)
        return;
    mt_fact *fact = process->facts.items;
    size_t left = process->facts.count;
    for (; left > 0 && (fact->device != device || strcmp(fact->key, key) != 0); left--)
        fact++;
    fact = left ? fact : MT_PUSH(&process->facts);
    free(fact->value);
    *fact = (mt_fact){device, key, mt_format("%.*s", MT_MAX_NAME_BYTES, value)};
    process->has_rank |= strcmp(key, MT_FACT_RANK) == 0;
}

void mt_profiled_stream(mt_profiled *process, uint32_t stream, mt_stream_kind kind)
{
    *(mt_stream_kind *)mt_map_obtain(&process->stream_kinds, stream, sizeof kind) = kind;
}

void mt_profile_cover(mt_profile *profile, mt_profiled *process, int64_t start_ns, int64_t end_ns)
{
    process->first_ns = MT_MIN(process->first_ns, start_ns);
    process->last_ns = MT_MAX(process->last_ns, end_ns);
    if ((uint64_t)process->last_ns - (uint64_t)process->first_ns > MAX_LIFE_NS)
        mt_profile_fail(profile, "its times are damaged: they span years");
}

static bool keep(mt_profile *profile, size_t size_bytes)
{
    profile->parts->kept_bytes += size_bytes + BYTES_PER_ENTRY;
    return profile->parts->kept_bytes <= MAX_KEPT_BYTES ||
           mt_profile_fail(profile,
                           "its distinct names and stacks take more than %d MiB; "
                           "profile a shorter stretch",
                           MAX_KEPT_BYTES >> 20);
}

static uint32_t name_of(mt_profile *profile, const char *text, bool may_add)
{
    mt_profile_parts *parts = profile->parts;
    size_t length = text ? strnlen(text, MT_MAX_NAME_BYTES) : 0;
    if (length == 0)
        return 0;
    uint64_t hash = mt_checksum(text, length);
    name_entry *entry = mt_map_get(&parts->names_by_hash, hash);
    if (!entry && may_add && keep(profile, length)) {
        entry = mt_map_obtain(&parts->names_by_hash, hash, sizeof *entry + length + 1);
        memcpy(entry->text, text, length);
        *MT_PUSH(&parts->names) = entry;
        entry->number = (uint32_t)parts->names.count;
    }
    return entry ? entry->number : 0;
}

uint32_t mt_profile_name(mt_profile *profile, const char *text)
{
    return name_of(profile, text, true);
}

uint32_t mt_profile_range_name(mt_profile *profile, const char *text)
{
    mt_profile_parts *parts = profile->parts;
    size_t count = parts->names.count;
    uint32_t name = name_of(profile, text, parts->named_ranges < MAX_NAMED_RANGES);
    parts->named_ranges += parts->names.count - count;
    return name;
}

const char *mt_profile_text(const mt_profile *profile, uint32_t name)
{
    return name ? profile->parts->names.items[name - 1]->text : "";
}

uint32_t mt_profile_backtrace(mt_profile *profile, const mt_backtrace_frame *frames, size_t count)
{
    if (count == 0)
        return 0;
    size_t size_bytes = count * sizeof *frames;
    uint32_t *number = mt_map_obtain(&profile->parts->backtrace_numbers,
                                     mt_checksum(frames, size_bytes), sizeof *number);
    if (!*number && keep(profile, size_bytes)) {
        mt_backtrace *backtrace = mt_allocate(sizeof *backtrace + size_bytes);
        backtrace->count = count;
        memcpy(backtrace->frames, frames, size_bytes);
        *MT_PUSH(&profile->backtraces) = backtrace;
        *number = (uint32_t)profile->backtraces.count;
    }
    return *number;
}

static void add_timed(mt_profile *profile, mt_profiled *process, mt_store_order order,
                      const void *record, size_t size_bytes)
{
    if (profile->failed)
        return;
    /* A function or range that was open when the profile began or ended may have any time there. */
    if (order.kind >= MT_SPAN_CALL)
        mt_profile_cover(profile, process, order.start_ns, order.end_ns);
    order.group = (int64_t)process->index;
    mt_store_add_timed(profile->parts->store, order, record, size_bytes);
    check_store(profile);
}

void mt_profile_add_span(mt_profile *profile, mt_profiled *process, mt_span span)
{
    span.end_ns = MT_MAX(span.end_ns, span.start_ns);
    process->uses_cuda |= span.kind == MT_SPAN_CALL;
    add_timed(profile, process, (mt_store_order){0, span.start_ns, span.end_ns, (int)span.kind},
              &span, sizeof span);
}

void mt_profile_add_detail(mt_profile *profile, mt_profiled *process, uint32_t correlation,
                           mt_detail detail)
{
    if (profile->failed || correlation == 0)
        return;
    mt_store_add_keyed(profile->parts->store, (int64_t)(process->index << 32 | correlation),
                       &detail, sizeof detail);
    check_store(profile);
}

static void note_kernel(mt_profiled *process, const char *name)
{
    if (strstr(name, "at::native::") || strstr(name, "2at6native"))
        process->framework = MT_VIA_TORCH;
    else if (process->framework == MT_VIA_CUDA && strncmp(name, "cupy_", strlen("cupy_")) == 0)
        process->framework = MT_VIA_CUPY;
}

void mt_profile_add_event(mt_profile *profile, mt_profiled *process, mt_event event)
{
    int64_t start_ns = (int64_t)event.start_ns;
    int64_t end_ns = (int64_t)MT_END_NS(&event);
    if (end_ns < start_ns || event.duration_ns > MAX_LIFE_NS) {
        process->lost_records++;
        return;
    }
    add_timed(profile, process, (mt_store_order){0, start_ns, end_ns, EVENT_KIND}, &event,
              mt_event_bytes(event.type));
    if (event.type != MT_EVENT_OP)
        return;
    const mt_op *op = &event.op;
    process->uses_cuda = process->has_ops = true;
    if (process->framework != MT_VIA_TORCH)
        note_kernel(process, mt_profile_text(profile, (uint32_t)op->name));
    mt_profile_add_detail(profile, process, (uint32_t)op->correlation,
                          (mt_detail){.start_ns = start_ns,
                                      .end_ns = end_ns,
                                      .bytes = op->bytes,
                                      .stream = (uint32_t)op->stream,
                                      .device = (uint32_t)op->device,
                                      .kind = MT_DETAIL_OP,
                                      .op_kind = (uint8_t)op->kind,
                                      .direction = (uint8_t)op->direction,
                                      .src_kind = (uint8_t)op->src_kind,
                                      .dst_kind = (uint8_t)op->dst_kind});
}

bool mt_profile_next(mt_profile *profile, const mt_profiled *process, mt_item *item)
{
    mt_profile_parts *parts = profile->parts;
    int kind = mt_store_next_timed(parts->store, (int64_t)process->index, &parts->current);
    check_store(profile);
    *item = kind == EVENT_KIND ? (mt_item){.event = &parts->current.event}
                               : (mt_item){.span = &parts->current.span};
    return kind >= 0 && !profile->failed;
}

void mt_profile_details(mt_profile *profile, const mt_profiled *process, uint32_t correlation,
                        mt_detail_list *details)
{
    details->count = 0;
    int64_t key = (int64_t)(process->index << 32 | correlation);
    for (mt_detail detail; mt_store_next_keyed(profile->parts->store, key, &detail);) {
        if (details->count < MAX_DETAILS)
            *MT_PUSH(details) = detail;
    }
    check_store(profile);
}

/* CUPTI calls all of these overhead, though some are costs that the program has without it. A flush
 * runs on a thread of the profiler's. */
mt_phase_kind mt_phase_of_overhead(const char *label)
{
    if (strcasestr(label, "loading") || strcasestr(label, "compiler"))
        return MT_PHASE_MODULE_LOAD;
    if (strcasestr(label, "command buffer"))
        return MT_PHASE_QUEUE_FULL;
    return strcasestr(label, "buffer flush") ? MT_PHASE_COUNT : MT_PHASE_PROFILER;
}
