/* live_allocations COUNT TRACE: writes the trace of a program that makes COUNT allocations and then
 * frees them all. The stand-in driver cannot hold that many. */
#include "trace/writer.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    START_NS = 1000000000,
    CALL_NS = 5000,
    BLOCK_BYTES = 512,
};

static bool add_calls(mt_writer *writer, mt_call_class call_class, uint64_t count, uint64_t *now_ns)
{
    bool allocates = call_class == MT_CALL_ALLOC;
    uint64_t frame[] = {mt_writer_string(writer, "app.py"), mt_writer_string(writer, "main"),
                        allocates ? 1 : 2};
    mt_event event = {
        MT_EVENT_CALL,
        .call = {.duration_ns = CALL_NS,
                 .bytes = allocates ? BLOCK_BYTES : 0,
                 .stack = mt_writer_stack(writer, NULL, 0, frame, 1),
                 .api = mt_writer_string(writer, allocates ? "cudaMalloc" : "cudaFree"),
                 .call_class = call_class,
                 .thread = 1,
                 .dst_kind = allocates ? MT_KIND_DEVICE : MT_KIND_UNKNOWN}};
    for (uint64_t i = 1; i <= count; i++, *now_ns += CALL_NS) {
        event.call.start_ns = *now_ns;
        event.call.dst = i * BLOCK_BYTES;
        if (!mt_writer_add(writer, &event))
            return false;
    }
    return true;
}

int main(int argc, char **argv)
{
    uint64_t count = argc == 3 ? strtoull(argv[1], NULL, 10) : 0;
    mt_error error = {"usage: live_allocations COUNT TRACE"};
    mt_writer *writer =
        count ? mt_writer_create(argv[2], &(mt_writer_options){1, 1, START_NS, 0, 0}, &error)
              : NULL;
    if (!writer) {
        fprintf(stderr, "%s\n", error.text);
        return 2;
    }
    uint64_t now_ns = START_NS;
    mt_event coverage = {MT_EVENT_COVERAGE,
                         .coverage = {now_ns, 0, MT_SEES_WRAPPERS | MT_SEES_CALLBACKS | MT_SEES_GPU,
                                      MT_COVERAGE_NORMAL}};
    bool ok = mt_writer_add(writer, &coverage) &&
              add_calls(writer, MT_CALL_ALLOC, count, &now_ns) &&
              add_calls(writer, MT_CALL_FREE, count, &now_ns);
    if (!ok)
        fprintf(stderr, "%s: %s\n", argv[2], mt_writer_stop_reason(writer));
    mt_writer_finish(writer, now_ns);
    mt_writer_close(writer);
    return !ok;
}
