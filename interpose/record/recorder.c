#include "interpose/record/recorder.h"

#include "interpose/attributes.h"
#include "interpose/cache.h"
#include "interpose/clock.h"
#include "interpose/gate.h"
#include "interpose/launcher.h"
#include "interpose/message.h"
#include "interpose/record/facts.h"
#include "interpose/record/output.h"
#include "interpose/settings.h"
#include "interpose/trace_state.h"
#include "trace/codec.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* Writing a sample takes a millisecond at most, once its thread has a CPU. */
#define SAMPLE_PATIENCE_NS (200 * MT_MS)

static mt_recorder_part *const self = &mt_this_trace.recorder;

bool mt_recorder_start(void)
{
    self->options.pid = (uint64_t)getpid();
    self->options.run_id = mt_setting()->run_id ? mt_setting()->run_id : mt_launcher_run_id();
    self->options.limit_bytes = mt_setting()->max_bytes;
    mt_error error;
    mt_writer *created = mt_output_create(&self->options, self->name, &error);
    if (created)
        mt_facts_of_process(created);
    else
        mt_warn(
            "%s. This run is not traced; set MEMTRACE_OUTPUT to a place that can take the file.",
            error.text);
    __atomic_store_n(&self->writer, created, __ATOMIC_RELEASE);
    return created != NULL;
}

mt_writer *mt_recorder_writer(void)
{
    return __atomic_load_n(&self->writer, __ATOMIC_ACQUIRE);
}

uint64_t mt_recorder_start_ns(void)
{
    return self->options.start_ns;
}

uint64_t mt_recorder_full_since_ns(void)
{
    return __atomic_load_n(&self->full_since_ns, __ATOMIC_RELAXED);
}

void mt_record(mt_thread *thread, const mt_event *event)
{
    mt_writer *open = mt_recorder_writer();
    if (!open)
        return;
    if (!thread->lane)
        thread->lane = mt_lane_take(open);
    if (!thread->lane || mt_recorder_full_since_ns())
        mt_writer_count_lost(open, 1);
    else if (!mt_lane_add(thread->lane, event) && mt_writer_stop_reason(open))
        __atomic_store_n(&self->full_since_ns, mt_now_ns(), __ATOMIC_RELAXED);
}

MT_RARE void mt_record_phase(mt_thread *thread, mt_phase_kind kind, uint64_t start_ns,
                             uint64_t end_ns)
{
    mt_event event = {MT_EVENT_PHASE, .phase = {start_ns, end_ns - start_ns, thread->id, kind}};
    mt_record(thread, &event);
}

MT_APART uint64_t mt_record_string(const char *text)
{
    mt_writer *open = mt_recorder_writer();
    if (!text || !open)
        return 0;
    uint64_t key = mt_checksum(text, strlen(text));
    uint64_t id = mt_cache_get(&mt_this_trace.caches.strings, key);
    if (!id) {
        id = mt_writer_string(open, text);
        mt_cache_put(&mt_this_trace.caches.strings, key, id);
    }
    return id;
}

static void print_closing_line(uint64_t lost_records)
{
    uint64_t count = 0;
    uint64_t size_bytes = 0;
    mt_threads_sum_copies(&count, &size_bytes);
    char losses[48] = "";
    if (lost_records)
        snprintf(losses, sizeof losses, ", %" PRIu64 " records lost", lost_records);
    mt_warn("%" PRIu64 " %s, %s%s -> %s (next: memtrace report)", count,
            count == 1 ? "copy" : "copies", mt_size_in_words(size_bytes).text, losses, self->name);
}

void mt_recorder_finish(bool keep)
{
    mt_writer *open = __atomic_exchange_n(&self->writer, NULL, __ATOMIC_ACQ_REL);
    if (!open)
        return;
    mt_gate_close(MT_GATE_SAMPLE, SAMPLE_PATIENCE_NS);
    mt_gate_open(MT_GATE_SAMPLE);
    mt_thread *thread = mt_thread_current();
    if (thread && thread->lane) {
        mt_lane_release(thread->lane);
        thread->lane = NULL;
    }
    mt_writer_finish(open, mt_now_ns());
    if (!keep)
        mt_output_remove(&self->options, self->name);
    else if (!mt_setting()->quiet)
        print_closing_line(mt_writer_lost(open));
}
