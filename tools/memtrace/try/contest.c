#include "tools/memtrace/try/contest.h"

#include "report/containers.h"

#include <stdlib.h>

/* Start-up times often have two modes. With fewer turns than this, it is too likely that the plain
 * runs all fall into the slow one and an entry's into the fast one, which looks like a steady gain.
 */
#define FIRST_LOOK 5
/* An interval that lies within this share of the plain time on both sides is `same` for good. */
#define SAME_SHARE (2 * MT_MARGIN_SHARE)

/* Every look at the times is a chance to take noise for a gain, so they are few: after turn 5, 7,
 * 10, 14, 20 and so on, and after the last. */
static size_t look_after(size_t turn, size_t max_turns)
{
    size_t next = turn < FIRST_LOOK ? FIRST_LOOK : (turn * 7 + 2) / 5;
    return MT_MIN(next, max_turns);
}

/* The chance of error is shared out between both ends of each entry's interval at each look. */
static double tail_of(const mt_contest *contest)
{
    size_t looks = 0;
    for (size_t turn = 0; turn < contest->max_turns; turn = look_after(turn, contest->max_turns))
        looks++;
    return (1 - MT_CONFIDENCE) / 2 / (double)looks / (double)contest->entry_count;
}

static void judge(const mt_contest *contest, mt_entry *entry)
{
    double half_width_ns = mt_series_half_width(&entry->saving_ns, tail_of(contest));
    double plain_ns = contest->plain_ns.mean;
    entry->low_ns = entry->saving_ns.mean - half_width_ns;
    entry->high_ns = entry->saving_ns.mean + half_width_ns;
    if (entry->low_ns > MT_MARGIN_SHARE * plain_ns) {
        entry->verdict = MT_VERDICT_FASTER;
    } else if (entry->high_ns < -MT_MARGIN_SHARE * plain_ns) {
        entry->verdict = MT_VERDICT_SLOWER;
    } else if (entry->low_ns > -SAME_SHARE * plain_ns && entry->high_ns < SAME_SHARE * plain_ns) {
        entry->verdict = MT_VERDICT_SAME;
    } else if (entry->saving_ns.count == contest->max_turns) {
        entry->verdict = MT_VERDICT_SAME;
        entry->is_unclear = true;
    }
}

/* The runs of a turn: the index of an entry, or the entries' count for the plain run. */
typedef struct {
    size_t places[MT_REMEDY_COUNT + 1];
    size_t count;
    unsigned short random[3];
} running_order;

/* Odd turns are shuffled, so that no rhythm of the machine favours an entry. Even turns go
 * backwards, which cancels a drift and whatever a place in the turn is worth. */
static void reorder(running_order *order, size_t turn)
{
    for (size_t i = 0; i < (turn % 2 ? order->count : order->count / 2); i++) {
        size_t other = turn % 2 ? (size_t)nrand48(order->random) % (i + 1) : order->count - 1 - i;
        size_t place = order->places[i];
        order->places[i] = order->places[other];
        order->places[other] = place;
    }
}

static bool take_turn(mt_contest *contest, const mt_runner *runner, const running_order *order,
                      size_t turn)
{
    double wall_ns[MT_REMEDY_COUNT + 1] = {0};
    for (size_t i = 0; i < order->count; i++) {
        size_t place = order->places[i];
        mt_entry *entry = place < contest->entry_count ? &contest->entries[place] : NULL;
        if (entry && entry->verdict != MT_VERDICT_OPEN)
            continue;
        if (!runner->run(runner->context, entry, turn, &wall_ns[place]))
            return false;
        if (entry && entry->verdict != MT_VERDICT_OPEN)
            runner->announce(runner->context, entry);
    }
    double plain_ns = wall_ns[contest->entry_count];
    mt_series_add(&contest->plain_ns, plain_ns);
    for (size_t i = 0; i < contest->entry_count; i++) {
        if (contest->entries[i].verdict == MT_VERDICT_OPEN) {
            mt_series_add(&contest->entries[i].wall_ns, wall_ns[i]);
            mt_series_add(&contest->entries[i].saving_ns, plain_ns - wall_ns[i]);
        }
    }
    return true;
}

static void look(mt_contest *contest, const mt_runner *runner)
{
    for (size_t i = 0; i < contest->entry_count; i++) {
        mt_entry *entry = &contest->entries[i];
        if (entry->verdict != MT_VERDICT_OPEN)
            continue;
        runner->inspect(runner->context, entry);
        if (entry->verdict == MT_VERDICT_OPEN)
            judge(contest, entry);
        if (entry->verdict != MT_VERDICT_OPEN)
            runner->announce(runner->context, entry);
    }
}

static mt_remedy_set remedies_with(const mt_contest *contest, mt_verdict verdict)
{
    mt_remedy_set set = 0;
    for (size_t i = 0; i < contest->entry_count; i++)
        set |= contest->entries[i].verdict == verdict ? contest->entries[i].remedies : 0;
    return set;
}

bool mt_contest_hold(mt_contest *contest, const mt_runner *runner)
{
    running_order order = {.count = contest->entry_count + 1};
    for (size_t i = 0; i < order.count; i++)
        order.places[i] = i;
    for (size_t i = 0; i < MT_COUNT_OF(order.random); i++)
        order.random[i] = (unsigned short)(contest->seed >> (16 * i));
    size_t next_look = look_after(0, contest->max_turns);
    for (size_t turn = 1; remedies_with(contest, MT_VERDICT_OPEN); turn++) {
        reorder(&order, turn);
        if (!take_turn(contest, runner, &order, turn))
            return false;
        if (turn == next_look) {
            look(contest, runner);
            next_look = look_after(turn, contest->max_turns);
        }
    }
    return true;
}

mt_remedy_set mt_contest_winners(const mt_contest *contest)
{
    return remedies_with(contest, MT_VERDICT_FASTER);
}

const mt_entry *mt_contest_best(const mt_contest *contest, const mt_entry *rival)
{
    const mt_entry *best = rival && rival->verdict == MT_VERDICT_FASTER ? rival : NULL;
    for (size_t i = 0; i < contest->entry_count; i++) {
        const mt_entry *entry = &contest->entries[i];
        if (entry->verdict == MT_VERDICT_FASTER &&
            (!best || entry->saving_ns.mean > best->saving_ns.mean))
            best = entry;
    }
    return best;
}

const char *mt_verdict_name(mt_verdict verdict)
{
    static const char *const names[] = {"open", "faster", "same", "slower", "differs", "failed"};
    return names[verdict];
}
