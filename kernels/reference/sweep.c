#include "kernels/reference/sweep.h"

#include "kernels/reference/point.h"

enum {
    MAX_REPEATS = 4096,
    MIN_SAMPLES = 3,
    MAX_SIZES = 32,
    /* An operation that takes this long needs no second warm-up. */
    LONG_NS = 4000000,
};

/* After MIN_SAMPLES, a point stops at `samples` or after `point_ns`. */
typedef struct {
    uint64_t sample_ns;
    size_t samples;
    uint64_t point_ns;
} effort;

/* In a sample of this length, the one synchronisation adds about 1%. */
static const effort usual = {700000, 5, 12000000};
/* The tracer's cost is a small difference of two points. */
static const effort compared = {700000, MT_MAX_SAMPLES, 30000000};
/* Large pinned copies give the link's speed, which every other transfer is held against. */
static const effort link_speed = {2500000, 7, 60000000};
#define LINK_SPEED_BYTES (32 * MIB)

/* Readers extend a curve in proportion to the size, which is wrong while fixed costs still show. */
#define LINEAR_FROM_BYTES (4 * MIB)
/* The small pages at the two ends of a block of huge pages are such a cost. */
#define HUGE_LINEAR_FROM_BYTES (16 * MIB)

static bool gives_link_speed(const mt_trial *trial, mt_measure *measure)
{
    const mt_case *row = trial->row;
    return row->measure == measure && (row->from == MT_PINNED || row->to == MT_PINNED) &&
           trial->bytes >= LINK_SPEED_BYTES;
}

static effort effort_for(const mt_trial *trial)
{
    const mt_case *row = trial->row;
    if (row->traced_bytes > 0 && trial->bytes <= row->traced_bytes)
        return compared;
    return gives_link_speed(trial, mt_copy_blocking) ? link_speed : usual;
}

/* Finds how many repeats fill a sample, which also warms the caches and the driver up. */
static unsigned choose_repeats(const mt_trial *trial, uint64_t sample_ns)
{
    const uint64_t limit = trial->row->max_repeats ? trial->row->max_repeats : MAX_REPEATS;
    uint64_t repeats = 1;
    /* The first round may pay for a set-up, and the second for a synchronisation of its own. */
    for (int round = 0; round < 3; round++) {
        const uint64_t start_ns = mt_clock_ns();
        trial->row->measure(trial, (unsigned)repeats);
        const uint64_t elapsed_ns = mt_clock_ns() - start_ns + 1;
        repeats = repeats * sample_ns / elapsed_ns + 1;
        repeats = repeats < limit ? repeats : limit;
        if (elapsed_ns > LONG_NS && trial->bytes >= 16 * MIB)
            break;
    }
    return (unsigned)repeats;
}

static size_t take_samples(const mt_trial *trial, double samples_ns[MT_MAX_SAMPLES])
{
    if (gives_link_speed(trial, mt_copy_async)) {
        mt_time_each_copy(trial, samples_ns, MT_MAX_SAMPLES);
        return MT_MAX_SAMPLES;
    }
    const effort spend = effort_for(trial);
    const unsigned repeats =
        choose_repeats(trial, trial->row->sample_ns ? trial->row->sample_ns : spend.sample_ns);

    const uint64_t end_ns = mt_clock_ns() + spend.point_ns;
    size_t count = 0;
    while (count < MIN_SAMPLES || (count < spend.samples && mt_clock_ns() < end_ns))
        samples_ns[count++] = trial->row->measure(trial, repeats) / repeats;
    return count;
}

/* Adds one attempt to the point, and returns how long that took. */
static uint64_t measure_point(const mt_case *row, const mt_buffers *buffers, mt_point *point)
{
    const uint64_t start_ns = mt_clock_ns();
    const mt_trial *trial =
        &(mt_trial){row, buffers, buffers->at[row->from], buffers->at[row->to], point->bytes};
    if (row->to != MT_NOWHERE)
        mt_spoil(trial->buffers, row->to, mt_span_bytes(trial), mt_stride_bytes(trial));
    double samples_ns[MT_MAX_SAMPLES];
    const size_t count = take_samples(trial, samples_ns);
    if (row->to != MT_NOWHERE)
        mt_verify(trial->buffers, row->to, mt_span_bytes(trial), mt_stride_bytes(trial));
    mt_verify_reads(trial->buffers);
    mt_point_add_attempt(point, samples_ns, count);
    return mt_clock_ns() - start_ns;
}

static bool is_half(mt_place place)
{
    return place == MT_PAGEABLE_UPPER || place == MT_PINNED_UPPER || place == MT_DEVICE_UPPER ||
           place == MT_PEER;
}

static size_t largest_bytes(const mt_case *row, const mt_buffers *buffers, bool traced)
{
    size_t bytes = buffers->capacity_bytes / (is_half(row->from) || is_half(row->to) ? 2 : 1);
    if (row->max_bytes && row->max_bytes < bytes)
        bytes = row->max_bytes;
    return traced && row->traced_bytes < bytes ? row->traced_bytes : bytes;
}

static bool is_link_bound(const mt_case *row)
{
    const bool copies = row->measure == mt_copy_blocking || row->measure == mt_copy_async;
    return row->measure == mt_copy_both_ways ||
           (copies && (row->from == MT_PINNED || row->to == MT_PINNED));
}

void mt_sweep(const mt_case *row, const mt_buffers *buffers, bool traced, uint64_t deadline_ns)
{
    const size_t max_bytes = largest_bytes(row, buffers, traced);
    const size_t linear_bytes = row->huge_pages ? HUGE_LINEAR_FROM_BYTES : LINEAR_FROM_BYTES;
    mt_point points[MAX_SIZES];
    uint64_t took_ns[MAX_SIZES];
    size_t count = 0;
    for (const size_t *size = row->sizes; *size <= max_bytes; size++) {
        REQUIRE(count < MAX_SIZES);
        points[count] = (mt_point){.bytes = *size};
        took_ns[count] = measure_point(row, buffers, &points[count]);
        /* Sizes grow fourfold at most where the time depends on them. */
        const uint64_t next_end_ns = mt_clock_ns() + 4 * took_ns[count++];
        if (*size >= linear_bytes && next_end_ns > deadline_ns)
            break;
    }
    /* Further attempts follow the whole sweep, so that they take no time from a size and what
     * disturbed the first has had time to pass. Large sizes weigh most in a saving, and go first.
     */
    for (int round = 1; round < MT_MAX_ATTEMPTS; round++) {
        for (size_t i = count; i-- > 0;) {
            if (mt_point_is_in_doubt(points, i, is_link_bound(row)) &&
                mt_clock_ns() + took_ns[i] <= deadline_ns)
                measure_point(row, buffers, &points[i]);
        }
    }
    for (const mt_point *point = points; point < points + count; point++)
        printf("point %zu %.3f %.3f\n", point->bytes, point->median_ns, point->spread_ns);
}
