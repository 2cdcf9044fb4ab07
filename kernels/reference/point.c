#include "kernels/reference/point.h"

#include <stdlib.h>
#include <string.h>

/* On a quiet machine, nine points in ten spread by less than half of this share of their median.
 * report/reference/reference.h calls a point unsteady from the same share. */
#define WIDE_SPREAD_SHARE 0.1
/* The link's rate only rises with the size of a copy, and repeats to within 1%. */
#define LOST_RATE_SHARE 0.05

static int compare_times(const void *first, const void *second)
{
    const double a = *(const double *)first;
    const double b = *(const double *)second;
    return (a > b) - (a < b);
}

static double quantile(const mt_point *point, double share)
{
    const double *sorted = point->samples_ns;
    const double place = share * (double)(point->count - 1);
    const size_t below = (size_t)place;
    const size_t above = below + 1 < point->count ? below + 1 : below;
    return sorted[below] + (place - (double)below) * (sorted[above] - sorted[below]);
}

static void pool(mt_point *point, const double *samples_ns, size_t count)
{
    memcpy(point->samples_ns + point->count, samples_ns, count * sizeof *samples_ns);
    point->count += count;
    qsort(point->samples_ns, point->count, sizeof *point->samples_ns, compare_times);
    point->median_ns = quantile(point, 0.5);
    point->spread_ns = quantile(point, 0.75) - quantile(point, 0.25);
}

static bool is_wide(const mt_point *point)
{
    return point->spread_ns > WIDE_SPREAD_SHARE * point->median_ns;
}

void mt_point_add_attempt(mt_point *point, const double *samples_ns, size_t count)
{
    mt_point alone = {0};
    pool(&alone, samples_ns, count);
    /* A disturbance only adds time, and one that lasts the whole attempt looks steady. */
    if (!is_wide(&alone) && alone.median_ns <= (1 + WIDE_SPREAD_SHARE) * point->median_ns)
        point->count = 0;
    pool(point, samples_ns, count);
    point->attempts++;
}

static bool has_lost_rate(const mt_point *curve, size_t index)
{
    const mt_point *point = &curve[index];
    for (const mt_point *smaller = curve; smaller < point; smaller++) {
        if (point->median_ns * (double)smaller->bytes >
            (1 + LOST_RATE_SHARE) * smaller->median_ns * (double)point->bytes)
            return true;
    }
    return false;
}

bool mt_point_is_in_doubt(const mt_point *curve, size_t index, bool link_bound)
{
    return curve[index].attempts < MT_MAX_ATTEMPTS &&
           (is_wide(&curve[index]) || (link_bound && has_lost_rate(curve, index)));
}
