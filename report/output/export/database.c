#include "report/output/export/database.h"

#include "report/import/import.h"
#include "report/output/embedded.h"
#include "report/output/export/activity.h"
#include "report/text.h"

#include <sqlite3.h>
#include <stdlib.h>
#include <string.h>

#define TABLES(X)                                                                                  \
    X(report) X(processes) X(sites) X(calls) X(transfers) X(gap_shares) X(kernels) X(paging)
#define DECLARE_TABLE(name) TABLE_##name,
typedef enum {
    TABLES(DECLARE_TABLE) TABLE_COUNT
} table;

typedef struct {
    sqlite3 *db;
    sqlite3_stmt *inserts[TABLE_COUNT];
    char *problem; /* the first; nothing is written after it */
    mt_process *process;
    uint64_t process_id;
    uint64_t first_call_id; /* of the process */
    uint64_t next_call_id;
    uint64_t transfer_id;
    MT_ARRAY(bool) has_site;
    mt_map valid_texts; /* a string of the trace -> the same as valid UTF-8 */
} database;

/* One value of a row. */
typedef struct {
    const char *text;
    int64_t number;
    bool is_number;
} cell;

#define NOTHING ((cell){0})

static cell number_if(bool is_known, uint64_t value)
{
    return (cell){.number = (int64_t)value, .is_number = is_known};
}

static cell number(uint64_t value)
{
    return number_if(true, value);
}

static cell nonzero(uint64_t value)
{
    return number_if(value != 0, value);
}

static cell text(const char *value)
{
    return (cell){.text = value && *value ? value : NULL};
}

static cell trace_text(database *state, const char *value)
{
    char *valid = value ? mt_map_get(&state->valid_texts, (uintptr_t)value) : NULL;
    if (value && !valid)
        mt_map_put(&state->valid_texts, (uintptr_t)value, valid = mt_valid_utf8(value));
    return text(valid);
}

static cell moment(const database *state, uint64_t trace_ns)
{
    return number((uint64_t)mt_process_time_ns(state->process, trace_ns));
}

static bool check(database *state, int status)
{
    if (status != SQLITE_OK && status != SQLITE_DONE && !state->problem)
        state->problem = mt_format("%s", sqlite3_errmsg(state->db));
    return !state->problem;
}

/* The cells are in the order of the table's columns. */
#define INSERT(state, name, ...)                                                                   \
    do {                                                                                           \
        const cell cells[] = {__VA_ARGS__};                                                        \
        insert(state, TABLE_##name, cells, (int)MT_COUNT_OF(cells));                               \
    } while (0)

static void prepare_insert(database *state, table into, int count)
{
#define TABLE_NAME(name) #name,
    static const char *const names[TABLE_COUNT] = {TABLES(TABLE_NAME)};
    sqlite3_str *builder = sqlite3_str_new(state->db);
    sqlite3_str_appendf(builder, "INSERT INTO %s VALUES ", names[into]);
    for (int i = 0; i < count; i++)
        sqlite3_str_appendf(builder, "%c?%s", i ? ',' : '(', i + 1 < count ? "" : ")");
    char *sql = sqlite3_str_finish(builder);
    check(state, sqlite3_prepare_v2(state->db, sql, -1, &state->inserts[into], NULL));
    sqlite3_free(sql);
}

static void insert(database *state, table into, const cell *cells, int count)
{
    if (!state->problem && !state->inserts[into])
        prepare_insert(state, into, count);
    if (state->problem)
        return;
    sqlite3_stmt *statement = state->inserts[into];
    for (int i = 0; i < count; i++) {
        if (cells[i].is_number)
            sqlite3_bind_int64(statement, i + 1, cells[i].number);
        else
            check(state, sqlite3_bind_text(statement, i + 1, cells[i].text, -1, SQLITE_STATIC));
    }
    check(state, sqlite3_step(statement));
    sqlite3_reset(statement);
}

static cell site_id(database *state, const mt_site *site)
{
    if (!site)
        return NOTHING;
    const mt_frame *frame = &site->frame;
    bool *is_written = MT_AT(&state->has_site, site->index);
    if (!*is_written)
        INSERT(state, sites, number(site->index + 1), text(site->label), text(frame->file),
               nonzero(frame->line), text(frame->function), text(frame->module),
               number_if(mt_frame_has_offset(frame), frame->offset));
    *is_written = true;
    return number(site->index + 1);
}

static cell call_id(const database *state, const mt_step *call)
{
    return call && mt_is_shown_call(call) ? number(state->first_call_id + call->ordinal) : NOTHING;
}

static void begin(void *context, mt_process *process)
{
    database *state = context;
    const mt_trace *trace = process->trace;
    int64_t rank = mt_trace_fact_number(trace, MT_PROCESS, MT_FACT_RANK, -1);
    state->process = process;
    state->first_call_id = state->next_call_id + 1;
    INSERT(state, processes, number(++state->process_id), number(trace->header.pid),
           number_if(rank >= 0, (uint64_t)rank),
           trace_text(state, mt_trace_fact(trace, MT_PROCESS, MT_FACT_HOST)),
           trace_text(state, mt_trace_fact(trace, MT_PROCESS, MT_FACT_PROGRAM)),
           trace_text(state, trace->path));
}

static void add_call(database *state, const mt_step *step)
{
    const mt_call *call = &step->event.call;
    const mt_trace *trace = state->process->trace;
    INSERT(state, calls, call_id(state, step), number(state->process_id),
           site_id(state, step->place->site), number(call->thread), moment(state, call->start_ns),
           number(call->duration_ns),
           number_if(step->timed || step->measured->wait_ns > 0, (uint64_t)step->measured->wait_ns),
           trace_text(state, mt_trace_string(trace, call->api)),
           text(mt_call_class_name(call->call_class)), nonzero(call->bytes), number(call->result),
           number((call->flags & MT_FLAG_CAPTURED) != 0),
           trace_text(state, mt_trace_string(trace, call->range)));
}

static void add_removed(database *state, const mt_total *total)
{
    const mt_place *place = mt_process_place(state->process, total->stack, total->api);
    INSERT(state, transfers, number(++state->transfer_id), number(state->process_id),
           site_id(state, place->site), NOTHING, number(total->device), number(total->count),
           number(total->bytes), text(mt_direction_name(total->direction)),
           text(mt_kind_name(total->src_kind)), text(mt_kind_name(total->dst_kind)),
           text("removed"), NOTHING, NOTHING, NOTHING, number(0), NOTHING, NOTHING);
}

static void take_step(void *context, const mt_step *step)
{
    database *state = context;
    const mt_event *event = &step->event;
    state->next_call_id += event->type == MT_EVENT_CALL;
    if (mt_is_shown_call(step))
        add_call(state, step);
    else if (mt_is_shown_work(step))
        INSERT(state, kernels, number(state->process_id), site_id(state, mt_site_of_step(step)),
               call_id(state, step->call), number(event->op.device), number(event->op.stream),
               moment(state, event->start_ns), number(event->duration_ns),
               text(mt_work_name(state->process, &event->op)));
    else if (step->selected && event->type == MT_EVENT_PAGING)
        INSERT(state, paging, number(state->process_id), number(event->paging.device),
               moment(state, event->start_ns), nonzero(event->duration_ns),
               text(mt_paging_name(event->paging.kind)),
               text(event->paging.cause ? mt_migration_cause_name(event->paging.cause) : NULL),
               number(event->paging.address), nonzero(event->paging.bytes),
               nonzero(event->paging.count));
    else if (step->selected && event->type == MT_EVENT_TOTAL &&
             event->total.call_class == MT_CALL_COPY)
        add_removed(state, &event->total);
}

static void take_transfer(void *context, const mt_transfer *transfer)
{
    static const char *const timings[] = {"gpu", "host", NULL};
    database *state = context;
    const mt_gap *gap = transfer->gap;
    INSERT(state, transfers, number(++state->transfer_id), number(state->process_id),
           site_id(state, transfer->place->site), call_id(state, transfer->call),
           number(transfer->device), number(1), number(transfer->bytes),
           text(mt_direction_name(transfer->direction)), text(mt_kind_name(transfer->src_kind)),
           text(mt_kind_name(transfer->dst_kind)), text(timings[transfer->timing]),
           number_if(transfer->has_stream, transfer->stream), moment(state, transfer->start_ns),
           number_if(transfer->timing != MT_NOT_TIMED, transfer->duration_ns),
           number(transfer->repeats_op), number_if(gap->exists, gap->total_ns),
           text(gap->total_ns ? mt_gap_cause_names[mt_gap_main_cause(gap)] : NULL));
    for (int cause = 0; cause < MT_CAUSE_COUNT; cause++) {
        if (gap->shares_ns[cause])
            INSERT(state, gap_shares, number(state->transfer_id), text(mt_gap_cause_names[cause]),
                   number(gap->shares_ns[cause]));
    }
}

static json_t *fill(database *state, const mt_walk_options *options, mt_error *error)
{
    /* A database that is not finished is thrown away, so it needs no journal. */
    char begin_text[80];
    snprintf(begin_text, sizeof begin_text,
             "PRAGMA journal_mode = OFF; PRAGMA application_id = %d; BEGIN", MT_DATABASE_ID);
    if (!check(state, sqlite3_exec(state->db, begin_text, 0, 0, 0)) ||
        !check(state, sqlite3_exec(state->db, mt_embedded_schema, 0, 0, 0)))
        return NULL;
    mt_section rows = {.visitor = {state, begin, take_step, take_transfer, NULL, 0, NULL}};
    json_t *result = mt_report_result(options, &rows, error);
    if (!result)
        return NULL;
    char *json = json_dumps(result, JSON_COMPACT | JSON_REAL_PRECISION(6));
    INSERT(state, report, text(json));
    free(json);
    check(state, sqlite3_exec(state->db, "COMMIT", 0, 0, 0));
    return result;
}

json_t *mt_export_database(const mt_walk_options *options, const char *path, const char *name,
                           mt_error *error)
{
    /* The folder keeps SQLite from reading a name like file:x as a URI. */
    char *file = mt_format("%s%s", *path == '/' ? "" : "./", path);
    database state = {0};
    json_t *result = NULL;
    if (check(&state,
              sqlite3_open_v2(file, &state.db, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL)))
        result = fill(&state, options, error);
    for (int i = 0; i < TABLE_COUNT; i++)
        sqlite3_finalize(state.inserts[i]);
    sqlite3_close(state.db);

    if (state.problem) {
        mt_fail(error, "cannot write %s: %s", name, state.problem);
        json_decref(result);
        result = NULL;
    }
    free(file);
    free(state.problem);
    free(state.has_site.items);
    mt_map_clear(&state.valid_texts, free);
    return result;
}
