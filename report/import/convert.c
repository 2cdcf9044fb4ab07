#include "report/import/convert.h"

#include "report/import/calls.h"
#include "report/import/files.h"

#include <stdlib.h>
#include <unistd.h>

/* A trace's times are positive, and small enough for a double to hold each nanosecond. */
#define START_NS UINT64_C(1000000000)

/* Profiles have no id of their run. Ranks are taken to be of one run, and so are the processes of
 * one file. */
static uint64_t run_id_of(const mt_profile *profile, const mt_profiled *process)
{
    return process->has_rank
               ? 1
               : mt_key(profile->epoch_ns, (uint64_t)profile->processes.items[0]->first_ns);
}

static void write_facts(const mt_profile *profile, const mt_profiled *process, mt_writer *writer)
{
    mt_writer_fact(writer, MT_PROCESS, MT_FACT_IMPORTED, profile->tool);
    mt_evidence_mark_lacking(writer, process->lacks);
    for (size_t i = 0; i < process->facts.count; i++) {
        const mt_fact *fact = &process->facts.items[i];
        mt_writer_fact(writer, fact->device, fact->key, fact->value);
    }
    mt_coverage coverage = {START_NS, .sees = MT_SEES_WRAPPERS | MT_SEES_CALLBACKS | MT_SEES_GPU};
    if (!(process->lacks & MT_NEEDS(PAGING)))
        coverage.sees |= MT_SEES_PAGING;
    mt_writer_add(writer, &(mt_event){MT_EVENT_COVERAGE, .coverage = coverage});
}

static void write_event(mt_definitions *definitions, const mt_calls *calls,
                        const mt_event *original, uint64_t shift_ns)
{
    mt_event event = *original;
    event.start_ns += shift_ns;
    if (event.type == MT_EVENT_OP)
        event.op.name = mt_define_string(
            definitions, mt_profile_text(definitions->profile, (uint32_t)event.op.name));
    else if (event.type == MT_EVENT_PAGING)
        event.paging.stack = mt_define_backtrace(definitions, (uint32_t)event.paging.stack);
    else if (!event.phase.thread)
        event.phase.thread = mt_calls_busy_thread(calls, (int64_t)original->start_ns);
    if (event.type != MT_EVENT_PHASE || event.phase.thread)
        mt_writer_add(definitions->writer, &event);
}

static void write_events(mt_profile *profile, mt_binaries *binaries, const mt_profiled *process,
                         mt_writer *writer)
{
    uint64_t shift_ns = START_NS - (uint64_t)process->first_ns;
    mt_definitions definitions = {.profile = profile, .writer = writer, .binaries = binaries};
    mt_stacks *stacks = mt_stacks_new(&definitions, process);
    mt_calls *calls = mt_calls_new(&definitions, stacks, process, shift_ns);
    for (mt_item item; mt_profile_next(profile, process, &item);) {
        if (item.event)
            write_event(&definitions, calls, item.event, shift_ns);
        else if (item.span->kind == MT_SPAN_CALL)
            mt_calls_write(calls, item.span);
        else
            mt_stacks_enter(stacks, item.span);
    }
    mt_calls_close(calls);
    mt_stacks_free(stacks);
    mt_definitions_release(&definitions);
    if (mt_writer_stop_reason(writer))
        mt_profile_fail(profile, "cannot write a temporary file; set TMPDIR to a folder with room");
    mt_writer_count_lost(writer, process->lost_records);
    mt_writer_finish(writer, (uint64_t)process->last_ns + shift_ns);
}

mt_trace *mt_convert(mt_profile *profile, mt_binaries *binaries, const mt_profiled *process)
{
    mt_writer_options options = {.run_id = run_id_of(profile, process),
                                 .pid = process->pid,
                                 .start_ns = START_NS,
                                 .wall_ns = profile->epoch_ns + (uint64_t)process->first_ns};
    int fd = mt_temporary_file(NULL, &profile->error);
    mt_writer *writer = fd >= 0 ? mt_writer_adopt(fd, &options, &profile->error) : NULL;
    profile->failed = !writer;
    if (writer) {
        write_facts(profile, process, writer);
        write_events(profile, binaries, process, writer);
        mt_writer_close(writer);
    }
    if (profile->failed) {
        if (fd >= 0)
            close(fd);
        return NULL;
    }
    mt_trace *trace = mt_temporary_trace(fd, profile->path, &profile->error);
    profile->failed = !trace;
    return trace;
}
