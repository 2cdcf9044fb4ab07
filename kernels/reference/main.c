/* The reference kernels. `memtrace calibrate` runs this program and reads its lines:
 *
 *     text KEY VALUE, number KEY VALUE, flag KEY 0|1    the machine
 *     case PERCENT NAME                                 a curve begins
 *     point BYTES MEDIAN_NS SPREAD_NS                   a point of that curve
 *     busy                                              other work is using the GPU
 *     error TEXT                                        why nothing can be measured
 */
#include "kernels/reference/machine.h"
#include "kernels/reference/staging.h"
#include "kernels/reference/sweep.h"

#include <getopt.h>
#include <string.h>

#define FULL_CAPACITY_BYTES (256 * MIB)
#define TRACED_CAPACITY_BYTES (32 * MIB)
#define STAGED_CAPACITY_BYTES (64 * MIB)

enum {
    /* Each case has this long for its small sizes. For large ones it may take several even shares
     * of the rest, since most need less than one. */
    SMALL_SIZES_NS = 80000000,
    MAX_SHARES = 5,
    /* The rounds over managed memory come last, and their small sizes take this much longer. */
    LAST_CASES_NS = 150000000,
    /* Time slices last about 2 ms, so a watch of this length sees a busy neighbour. */
    WATCH_NS = 3000000,
    FIRST_WATCH_NS = 30000000,
};

/* A desktop's own drawing takes less than this. */
#define BUSY_SHARE 0.1

typedef struct {
    int device;
    bool traced;
    bool staged;
    bool list;
    uint64_t deadline_ns;
    char **names; /* of the cases to run, up to NULL; all of them if there are none */
} options;

static bool parse(int argc, char **argv, options *out)
{
    static const struct option known[] = {
        {"device", required_argument, NULL, 'd'}, {"milliseconds", required_argument, NULL, 'm'},
        {"traced", no_argument, NULL, 't'},       {"staged", no_argument, NULL, 's'},
        {"list", no_argument, NULL, 'l'},         {0}};
    *out = (options){.deadline_ns = UINT64_MAX};
    for (int letter; (letter = getopt_long(argc, argv, "", known, NULL)) != -1;) {
        if (letter == 'd')
            out->device = (int)strtol(optarg, NULL, 10);
        else if (letter == 'm')
            out->deadline_ns = mt_clock_ns() + strtoull(optarg, NULL, 10) * 1000000;
        else if (letter == 't')
            out->traced = true;
        else if (letter == 's')
            out->staged = true;
        else if (letter == 'l')
            out->list = true;
        else
            return false;
    }
    out->names = argv + optind;
    return true;
}

static bool is_chosen(const options *chosen, const mt_case *row)
{
    bool named = !chosen->names[0];
    for (char **name = chosen->names; *name; name++)
        named |= strcmp(*name, row->name) == 0;
    return named && row->is_staged == chosen->staged && (!chosen->traced || row->traced_bytes > 0);
}

static size_t count_chosen(const options *chosen)
{
    size_t count = 0;
    for (size_t i = 0; i < mt_case_count; i++)
        count += is_chosen(chosen, &mt_cases[i]);
    return count;
}

static uint64_t allowance_ns(uint64_t left_ns, size_t cases_left)
{
    const uint64_t reserved_ns = cases_left * (uint64_t)SMALL_SIZES_NS + LAST_CASES_NS;
    const uint64_t spare_ns = left_ns > reserved_ns ? left_ns - reserved_ns : 0;
    return SMALL_SIZES_NS +
           spare_ns / (cases_left > MAX_SHARES ? cases_left : MAX_SHARES) * MAX_SHARES;
}

static void run_cases(const options *chosen, mt_buffers *buffers)
{
    const size_t total = count_chosen(chosen);
    double others = 0;
    size_t done = 0;
    for (const mt_case *row = mt_cases; done < total; row++) {
        if (!is_chosen(chosen, row))
            continue;
        const uint64_t now_ns = mt_clock_ns();
        if (now_ns >= chosen->deadline_ns)
            break;
        const uint64_t end_ns = now_ns + allowance_ns(chosen->deadline_ns - now_ns, total - done);
        if (!row->prepare || row->prepare(buffers)) {
            printf("case %zu %s\n", 100 * done / total, row->name);
            mt_sweep(row, buffers, chosen->traced, end_ns);
            others += mt_share_of_others(buffers, WATCH_NS);
        }
        done++;
    }
    if (others > BUSY_SHARE * (double)done)
        puts("busy");
}

int main(int argc, char **argv)
{
    options chosen;
    if (!parse(argc, argv, &chosen) || count_chosen(&chosen) == 0) {
        fprintf(
            stderr,
            "usage: %s [--device N] [--milliseconds N] [--traced | --staged] [--list] [CASE...]\n",
            argv[0]);
        return 2;
    }
    if (chosen.list) {
        for (size_t i = 0; i < mt_case_count; i++)
            puts(mt_cases[i].name);
        return 0;
    }

    setvbuf(stdout, NULL, _IOLBF, 0);
    if (chosen.staged && !mt_staging_is_active()) {
        puts("error libmemtrace-boost.so was not loaded with staging on");
        return 1;
    }
    const cudaError_t result = cudaSetDevice(chosen.device);
    if (result != cudaSuccess) {
        printf("error GPU %d is not usable: %s\n", chosen.device, cudaGetErrorString(result));
        return 1;
    }
    mt_buffers buffers;
    if (!mt_buffers_create(&buffers, chosen.device,
                           chosen.staged   ? STAGED_CAPACITY_BYTES
                           : chosen.traced ? TRACED_CAPACITY_BYTES
                                           : FULL_CAPACITY_BYTES)) {
        printf("error GPU %d has less than 128 MiB free\n", chosen.device);
        return 1;
    }
    if (mt_share_of_others(&buffers, FIRST_WATCH_NS) > BUSY_SHARE)
        puts("busy");
    if (chosen.staged)
        mt_measure_staging_setup(&buffers);
    else if (!chosen.traced)
        mt_describe_machine(&buffers);
    run_cases(&chosen, &buffers);
    return 0;
}
