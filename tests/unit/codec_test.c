#include "tests/unit/scratch.h"
#include "trace/codec.h"

enum {
    SEEDS = 50,
    EVENTS = 400,
};

static mt_codec encoder;
static mt_codec decoder;

static int reset_codecs(void **state)
{
    (void)state;
    memset(&encoder, 0, sizeof encoder);
    memset(&decoder, 0, sizeof decoder);
    return 0;
}

/* Every width from 0 to 64 bits, and often a repeat. */
static uint64_t random_field(uint64_t *seed)
{
    uint64_t shift = next_random(seed) % 100;
    return shift < 64 ? next_random(seed) >> shift : shift % 2 * UINT64_MAX;
}

static void any_events_come_back(void **state)
{
    static mt_event events[EVENTS];
    static uint8_t bytes[EVENTS * MT_MAX_EVENT_BYTES];
    for (uint64_t round = 0; round < SEEDS; round++) {
        uint64_t seed = round;
        reset_codecs(state);
        mt_bytes in = {bytes, bytes};
        for (mt_event *event = events; event < events + EVENTS; event++) {
            event->type = next_random(&seed) % MT_EVENT_TYPE_COUNT;
            for (size_t i = 0; i < MT_MAX_FIELDS; i++)
                event->fields[i] = random_field(&seed);
            size_t size_bytes = mt_encode_event(&encoder, event, bytes + (in.end - bytes));
            assert_in_range(size_bytes, 1, MT_MAX_EVENT_BYTES);
            in.end += size_bytes;
        }
        for (mt_event *event = events; event < events + EVENTS; event++) {
            mt_event decoded;
            assert_int_equal(mt_decode_event(&decoder, &in, &decoded), MT_DECODED);
            assert_int_equal(decoded.type, event->type);
            assert_memory_equal(decoded.fields, event->fields,
                                mt_event_layouts[event->type].field_count * sizeof(uint64_t));
        }
        assert_ptr_equal(in.at, in.end);
    }
}

static void any_definitions_come_back(void **state)
{
    (void)state;
    static char text[20000];
    memset(text, 'x', sizeof text - 1);
    for (uint64_t round = 0; round < SEEDS; round++) {
        uint64_t seed = round;
        uint64_t numbers[MT_MAX_NUMBERS];
        mt_definition written = {.type = round % MT_DEFINE_COUNT,
                                 .number_count = next_random(&seed) % (MT_MAX_NUMBERS + 1),
                                 .numbers = numbers,
                                 .text_count = next_random(&seed) % (MT_MAX_TEXTS + 1)};
        for (size_t i = 0; i < written.number_count; i++)
            numbers[i] = random_field(&seed);
        for (size_t i = 0; i < written.text_count; i++)
            written.texts[i] = text + sizeof text - 1 - random_field(&seed) % sizeof text;
        uint8_t *bytes = test_malloc(mt_definition_bytes(&written));
        mt_bytes in = {bytes, bytes + mt_encode_definition(&written, bytes)};

        uint64_t read_numbers[MT_MAX_NUMBERS];
        mt_definition read;
        assert_int_equal(mt_decode_definition(&in, read_numbers, &read), MT_DECODED);
        assert_int_equal(read.type, written.type);
        assert_int_equal(read.number_count, written.number_count);
        assert_memory_equal(read.numbers, numbers, written.number_count * sizeof *numbers);
        assert_int_equal(read.text_count, written.text_count);
        for (size_t i = 0; i < written.text_count; i++)
            assert_string_equal(read.texts[i], written.texts[i]);
        test_free(bytes);
    }
}

static void a_cut_record_is_malformed(void **state)
{
    (void)state;
    mt_event event = {MT_EVENT_CALL, .call = {.start_ns = 1 << 30, .dst = UINT64_C(1) << 60}};
    uint8_t bytes[MT_MAX_EVENT_BYTES];
    size_t size_bytes = mt_encode_event(&encoder, &event, bytes);
    for (size_t kept = 0; kept < size_bytes; kept++)
        assert_int_equal(mt_decode_event(&decoder, &(mt_bytes){bytes, bytes + kept}, &event),
                         MT_MALFORMED);
}

static void newer_types_and_fields_are_passed_over(void **state)
{
    (void)state;
    const uint8_t phase = MT_EVENT_PHASE * MT_CODEC_SLOTS;
    /* An unknown type; a phase at 5 ns of thread 7 with a seventh field; a phase 1 ns later. */
    const uint8_t bytes[] = {0xf8, 3, 1, 2, 3, phase, 4, 10, 0x22, 14, 99, phase, 2, 2, 0};
    mt_bytes in = {bytes, bytes + sizeof bytes};
    mt_event event;
    assert_int_equal(mt_decode_event(&decoder, &in, &event), MT_SKIPPED);
    for (uint64_t start_ns = 5; start_ns <= 6; start_ns++) {
        assert_int_equal(mt_decode_event(&decoder, &in, &event), MT_DECODED);
        assert_int_equal(event.start_ns, start_ns);
        assert_int_equal(event.phase.thread, 7);
    }
    uint64_t numbers[MT_MAX_NUMBERS];
    in = (mt_bytes){bytes, bytes + sizeof bytes};
    assert_int_equal(mt_decode_definition(&in, numbers, &(mt_definition){0}), MT_SKIPPED);
    assert_ptr_equal(in.at, bytes + 5);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_events_come_back),
        cmocka_unit_test(any_definitions_come_back),
        cmocka_unit_test_setup(a_cut_record_is_malformed, reset_codecs),
        cmocka_unit_test_setup(newer_types_and_fields_are_passed_over, reset_codecs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
