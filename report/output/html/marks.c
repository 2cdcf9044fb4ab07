#include "report/output/html/marks.h"

#include <stdlib.h>

enum {
    MAX_CELL_BITS = 63
};

const char mt_mixed[] = "";

mt_series *mt_pool_series(mt_pool *pool)
{
    return *MT_PUSH(&pool->series) = mt_allocate(sizeof(mt_series));
}

static bool absorb(const mt_series *series, mt_mark *last, const mt_mark *next)
{
    unsigned bits = series->cell_bits;
    if (!bits || next->start_ns >> bits > last->start_ns >> bits ||
        (next->end_ns - next->start_ns) >> bits)
        return false;
    last->start_ns = MT_MIN(last->start_ns, next->start_ns);
    last->end_ns = MT_MAX(last->end_ns, next->end_ns);
    last->busy_ns += next->busy_ns;
    last->count += next->count;
    last->amount =
        series->is_level ? MT_MAX(last->amount, next->amount) : last->amount + next->amount;
    last->site = last->site == next->site ? last->site : mt_mixed;
    last->name = last->name == next->name ? last->name : mt_mixed;
    return true;
}

static void coarsen(mt_pool *pool, mt_series *series, size_t max_count)
{
    mt_mark *marks = series->marks.items;
    size_t count = series->marks.count;
    while (count > max_count && series->cell_bits < MAX_CELL_BITS) {
        series->cell_bits++;
        size_t kept = 1;
        for (size_t i = 1; i < count; i++) {
            if (!absorb(series, &marks[kept - 1], &marks[i]))
                marks[kept++] = marks[i];
        }
        count = kept;
    }
    pool->mark_count -= series->marks.count - count;
    series->marks.count = count;
}

void mt_pool_shrink(mt_pool *pool, size_t mark_count)
{
    size_t max_count = 0;
    for (size_t i = 0; i < pool->series.count; i++)
        max_count = MT_MAX(max_count, pool->series.items[i]->marks.count);
    while (pool->mark_count > mark_count && max_count > 1) {
        max_count = max_count * 3 / 4;
        for (size_t i = 0; i < pool->series.count; i++)
            coarsen(pool, pool->series.items[i], max_count);
    }
}

void mt_pool_add(mt_pool *pool, mt_series *series, const mt_mark *mark)
{
    size_t count = series->marks.count;
    if (count && absorb(series, &series->marks.items[count - 1], mark))
        return;
    *MT_PUSH(&series->marks) = *mark;
    /* Room is made for many marks at once, so that making it is rare. */
    if (++pool->mark_count > MT_MAX(pool->budget, 2 * pool->series.count))
        mt_pool_shrink(pool, pool->budget * 3 / 4);
}

void mt_pool_empty(mt_pool *pool, mt_series *series)
{
    pool->mark_count -= series->marks.count;
    series->marks.count = 0;
}

void mt_pool_release(mt_pool *pool)
{
    for (size_t i = 0; i < pool->series.count; i++) {
        free(pool->series.items[i]->marks.items);
        free(pool->series.items[i]);
    }
    free(pool->series.items);
    *pool = (mt_pool){0};
}
