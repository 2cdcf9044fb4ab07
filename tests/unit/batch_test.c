/* Findings for the items of a batch of copies. */
#include "tests/unit/builder.h"

#define TRACE "t.mtrace"
#define ITEM_BYTES (2 * MIB)

enum {
    ROUNDS = 30,
    ITEMS = 8
};

typedef struct {
    uint64_t pageable_items;
    bool is_used_once; /* every round has new buffers */
    bool has_device_item;
    const char *api;
} batch_loop;

/* Returns how long the batch keeps the link busy. */
static uint64_t add_items(builder *b, batch_loop loop, uint64_t round)
{
    uint64_t busy_ns = 0;
    for (uint64_t i = 0; i < ITEMS; i++) {
        uint64_t kind = i < loop.pageable_items ? MT_KIND_PAGEABLE : MT_KIND_PINNED;
        bool on_device = loop.has_device_item && i + 1 == ITEMS;
        uint64_t slot = i + (loop.is_used_once ? round * ITEMS : 0);
        mt_part item = {b->now_ns,
                        0,
                        b->thread,
                        .dst = DEVICE_BUFFER + i * ITEM_BYTES,
                        .src = HOST_BUFFER + slot * 2 * ITEM_BYTES,
                        .bytes = ITEM_BYTES,
                        .direction = on_device ? MT_DIR_D2D : MT_DIR_H2D,
                        .src_kind = on_device ? MT_KIND_DEVICE : kind,
                        .dst_kind = MT_KIND_DEVICE};
        add_event(b, (mt_event){MT_EVENT_PART, .part = item});
        queue_op(b,
                 (mt_op){0, link_ns(kind, ITEM_BYTES), .bytes = ITEM_BYTES, .stream = STREAM_A,
                         .direction = item.direction},
                 LATENCY_NS);
        busy_ns += link_ns(kind, ITEM_BYTES);
    }
    return busy_ns;
}

/* Returns how long the program ran. */
static double write_loop(batch_loop loop)
{
    builder b = begin_anew(TRACE);
    b.api = mt_writer_string(b.writer, loop.api ? loop.api : "cudaMemcpyBatchAsync");
    for (uint64_t round = 0; round < ROUNDS; round++) {
        uint64_t busy_ns = add_items(&b, loop, round);
        make_call(&b, 1,
                  (mt_call){0, loop.pageable_items ? busy_ns / 2 : ISSUE_NS,
                            .call_class = MT_CALL_COPY, .bytes = ITEMS * ITEM_BYTES,
                            .stream = STREAM_A, .flags = MT_FLAG_BATCH | MT_FLAG_ASYNC,
                            .argument = ITEMS});
        launch(&b, 2, MS, STREAM_A);
        synchronise(&b, STREAM_A);
    }
    return end_program(&b);
}

static void pageable_items_have_a_bound_near_what_pinning_gains(void **state)
{
    (void)state;
    double pinned_ns = write_loop((batch_loop){0});
    for (uint64_t count = ITEMS / 2; count <= ITEMS; count *= 2) {
        double gain_ns = write_loop((batch_loop){.pageable_items = count}) - pinned_ns -
                         (double)(count * register_ns(ITEM_BYTES));
        json_t *result = analyse(TRACE);
        const json_t *finding = row_of_rule(result, "findings", "pageable");
        assert_near(number_at(finding, "site/line"), 1, 0);
        assert_near(number_at(finding, "saving_ns"), gain_ns, 0.03);
        assert_true(json_is_true(value_at(finding, "bound")));
        assert_holds(text_at(finding, "evidence"), count == ITEMS ? "240 items" : "120 items");
        json_decref(result);
    }
}

static void buffers_used_once_are_not_worth_pinning(void **state)
{
    (void)state;
    write_loop((batch_loop){ITEMS, .is_used_once = true});
    json_t *result = analyse(TRACE);
    assert_null(row_of_rule(result, "findings", "pageable"));
    assert_holds(text_at(row_of_rule(result, "checked", "pageable"), "text"), "often enough");
    json_decref(result);
}

static void a_batch_that_is_pinned_or_cannot_be_priced_has_no_finding(void **state)
{
    (void)state;
    const batch_loop loops[] = {
        {0}, {ITEMS, .has_device_item = true}, {ITEMS, .api = "cudaMemcpy3DBatchAsync"}};
    for (size_t i = 0; i < MT_COUNT_OF(loops); i++) {
        write_loop(loops[i]);
        json_t *result = analyse(TRACE);
        assert_null(row_of_rule(result, "findings", "pageable"));
        assert_true(number_at(result, "totals/copy_cost_ns") > 0);
        json_decref(result);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_SCRATCH(pageable_items_have_a_bound_near_what_pinning_gains),
        IN_SCRATCH(buffers_used_once_are_not_worth_pinning),
        IN_SCRATCH(a_batch_that_is_pinned_or_cannot_be_priced_has_no_finding),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
