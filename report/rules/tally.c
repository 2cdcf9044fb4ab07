#include "report/rules/tally.h"

#include "report/text.h"

static void vote(mt_vote *poll, uint64_t value, double weight)
{
    if (poll->value == value)
        poll->lead += weight;
    else if (poll->lead >= weight)
        poll->lead -= weight;
    else
        *poll = (mt_vote){value, weight - poll->lead};
}

void mt_tally_add(mt_tally *tally, const mt_step *step)
{
    const mt_call *call = &step->event.call;
    double busy_ns = mt_busy_ns(step);
    tally->count++;
    tally->bytes += call->bytes;
    tally->directions |= UINT64_C(1) << call->direction;
    tally->busy_ns += busy_ns;
    if (step->timed) {
        tally->measured_bytes += call->bytes;
        tally->measured_ns += busy_ns;
    }
    vote(&tally->range, call->range, 1);
    vote(&tally->stack, call->stack, 1 + busy_ns + step->measured->drain_ns);
    if (tally->stack.value == call->stack)
        tally->api = call->api;
}

void mt_tally_absorb(mt_tally *leader, mt_tally *tally)
{
    tally->leader = leader;
    leader->joined_lines++;
    leader->count += tally->count;
    leader->bytes += tally->bytes;
    leader->directions |= tally->directions;
    leader->busy_ns += tally->busy_ns;
    leader->measured_bytes += tally->measured_bytes;
    leader->measured_ns += tally->measured_ns;
}

void mt_tally_follow(mt_tally *tally, mt_tally *previous)
{
    tally->chances++;
    if (!previous || previous->place->index >= tally->place->index)
        return;
    tally->previous = tally->previous ? tally->previous : previous;
    tally->followed += tally->previous == previous;
}

mt_tally *mt_tally_followed(const mt_tally *tally)
{
    mt_tally *previous = tally->previous;
    return previous && 2 * tally->followed > MT_MAX(tally->chances, previous->chances) ? previous
                                                                                       : NULL;
}

mt_tally *mt_tally_join(mt_tally *tally)
{
    mt_tally *previous = mt_tally_followed(tally);
    if (!previous)
        return NULL;
    mt_tally_absorb(previous->leader ? previous->leader : previous, tally);
    return tally->leader;
}

double mt_tally_ns(const mt_tally *tally)
{
    return tally->measured_bytes
               ? tally->measured_ns * (double)tally->bytes / (double)tally->measured_bytes
               : tally->busy_ns;
}

unsigned mt_tally_clues(const mt_tally *tally, const mt_process *process)
{
    return mt_sites_clues(process->sites, process->trace, tally->stack.value, tally->api);
}

mt_phrase mt_tally_phrase(const mt_tally *tally)
{
    const uint64_t both_ways = 1U << MT_DIR_H2D | 1U << MT_DIR_D2H;
    const char *way = mt_tally_goes(tally, MT_DIR_H2D)   ? " host to device"
                      : mt_tally_goes(tally, MT_DIR_D2H) ? " device to host"
                      : tally->directions == both_ways   ? " to and from the device"
                      : mt_tally_goes(tally, MT_DIR_D2D) ? " on the device"
                      : mt_tally_goes(tally, MT_DIR_H2H) ? " host to host"
                      : mt_tally_goes(tally, MT_DIR_P2P) ? " between GPUs"
                                                         : "";
    mt_phrase phrase;
    int length =
        snprintf(phrase.text, sizeof phrase.text, "%s x %s%s", mt_count_text(tally->count).text,
                 mt_bytes_text(tally->bytes / MT_MAX(tally->count, 1)).text, way);
    if (tally->joined_lines)
        snprintf(phrase.text + length, sizeof phrase.text - (size_t)length,
                 " (on %s lines from here)", mt_count_text(tally->joined_lines + 1).text);
    return phrase;
}
