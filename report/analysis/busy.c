#include "report/analysis/busy.h"

enum {
    MAX_POINTS = 1 << 14
};

/* Both ends of a long interval or pause are kept, so interpolation spans only short stretches. */
static MT_RARE void thin_out(mt_busy *busy)
{
    mt_busy_point *points = busy->points.items;
    size_t count = busy->points.count;
    size_t kept = 1;
    busy->spacing_ns = (points[count - 1].at_ns - points[0].at_ns) / (MAX_POINTS / 8) + 1;
    for (size_t i = 1; i < count; i++) {
        if (i + 1 == count || points[i + 1].at_ns >= points[kept - 1].at_ns + busy->spacing_ns)
            points[kept++] = points[i];
    }
    busy->points.count = kept;
}

static MT_RARE void keep_last(mt_busy *busy)
{
    if (busy->points.count == MAX_POINTS)
        thin_out(busy);
    *MT_PUSH(&busy->points) = busy->last;
    busy->due_ns = busy->last.at_ns + busy->spacing_ns;
}

static void move_to(mt_busy *busy, uint64_t at_ns, bool is_busy)
{
    if (at_ns <= busy->last.at_ns)
        return;
    if (at_ns >= busy->due_ns && busy->last.at_ns)
        keep_last(busy);
    busy->last.busy_ns += is_busy ? at_ns - busy->last.at_ns : 0;
    busy->last.at_ns = at_ns;
}

void mt_busy_add(mt_busy *busy, uint64_t start_ns, uint64_t end_ns)
{
    move_to(busy, start_ns, false);
    move_to(busy, end_ns, true);
}

static double busy_before_ns(const mt_busy *busy, uint64_t at_ns)
{
    mt_busy_point before = {0};
    for (size_t i = 0; i <= busy->points.count; i++) {
        mt_busy_point after = i < busy->points.count ? busy->points.items[i] : busy->last;
        if (after.at_ns > at_ns)
            return (double)before.busy_ns + (double)(after.busy_ns - before.busy_ns) *
                                                (double)(at_ns - before.at_ns) /
                                                (double)(after.at_ns - before.at_ns);
        before = after;
    }
    return (double)before.busy_ns;
}

double mt_busy_between_ns(const mt_busy *busy, uint64_t from_ns, uint64_t to_ns)
{
    return busy_before_ns(busy, to_ns) - busy_before_ns(busy, from_ns);
}
