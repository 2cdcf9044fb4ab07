#include "report/result/group.h"

#include <math.h>

double mt_group_stake_ns(const mt_group *group)
{
    double stake_ns = 0;
    for (size_t i = 0; i < group->members.count; i++)
        stake_ns += group->members.items[i]->busy_ns + group->members.items[i]->waited_ns;
    return stake_ns;
}

void mt_group_absorb(mt_group *group, mt_group *other)
{
    for (size_t i = 0; i < other->members.count; i++)
        *MT_PUSH(&group->members) = other->members.items[i];
    other->fate = MT_GROUP_ABSORBED;
}

const mt_fix *mt_member_fix(const mt_finding *member, const mt_fix *fix)
{
    if (mt_advice_is_boost(fix->advice))
        return member->boost.advice == fix->advice ? &member->boost : NULL;
    for (size_t i = 0; i < member->fix_count; i++) {
        if (member->fixes[i].advice == fix->advice)
            return &member->fixes[i];
    }
    return member->fixes;
}

static void draft(const mt_group *group, const mt_fix *fix, mt_requests *requests)
{
    for (size_t i = 0; i < group->members.count; i++) {
        const mt_fix *own = mt_member_fix(group->members.items[i], fix);
        if (own)
            mt_requests_add(requests, own->change);
    }
}

void mt_group_draft(const mt_group *group, size_t fix, mt_requests *requests)
{
    if (group->fixes[fix].estimate)
        draft(group, group->fixes[fix].fix, requests);
}

static mt_priced_fix request_fix(const mt_group *group, const mt_fix *fix, mt_requests *requests)
{
    mt_priced_fix priced = {.fix = fix};
    bool has_price = fix->finding->check->reference;
    for (size_t i = 0; i < group->members.count; i++) {
        const mt_fix *own = mt_member_fix(group->members.items[i], fix);
        has_price &= !own || own->change;
        priced.is_bound |= own && own->offer.is_bound;
    }
    if (has_price) {
        draft(group, fix, requests);
        priced.estimate = mt_requests_submit(requests);
    }
    return priced;
}

void mt_group_request(mt_group *group, mt_requests *requests)
{
    const mt_finding *leader = mt_group_leader(group);
    for (size_t i = 0; i < group->members.count; i++)
        mt_requests_add(requests, &group->members.items[i]->subject.hidden);
    group->cost = mt_requests_submit(requests);
    group->fix_count = leader->fix_count;
    for (size_t i = 0; i < leader->fix_count; i++)
        group->fixes[i] = request_fix(group, &leader->fixes[i], requests);
    group->boost = (mt_priced_fix){0};
    for (size_t i = 0; !group->boost.fix && i < group->members.count; i++) {
        if (group->members.items[i]->boost.advice)
            group->boost = request_fix(group, &group->members.items[i]->boost, requests);
    }
}

double mt_group_saving_ns(const mt_group *group, size_t fix)
{
    const mt_estimate *estimate = group->fixes[fix].estimate;
    return estimate ? estimate->saving_ns : NAN;
}

/* A fix without an edit is one whose gain the trace cannot show. Its calls' time ranks it. */
static double worth_ns_of(const mt_group *group, size_t fix)
{
    double saving_ns = mt_group_saving_ns(group, fix);
    return !isnan(saving_ns)                                    ? saving_ns
           : !group->fix_count || group->fixes[fix].fix->change ? group->cost->saving_ns
                                                                : mt_group_stake_ns(group);
}

double mt_group_worth_ns(const mt_group *group)
{
    return worth_ns_of(group, group->first_fix);
}

void mt_group_judge(mt_group *group, double active_ns)
{
    const mt_finding *leader = mt_group_leader(group);
    double min_share = leader->check->rule->min_share;
    if (group->members.count > 1 && !group->is_joint && !leader->is_one_time)
        min_share = MT_MAX(min_share, MT_TINY_SHARE);
    group->first_fix = 0;
    group->fate = leader->is_a_hazard ? MT_GROUP_SHOWN : MT_GROUP_TOO_SMALL;
    for (size_t i = group->fix_count; i-- > 0;) {
        mt_priced_fix *priced = &group->fixes[i];
        bool is_known = !isnan(mt_group_saving_ns(group, i));
        priced->is_bound |= is_known && priced->estimate->is_rough;
        double share = is_known && !priced->is_bound           ? MT_MIN_SHARE
                       : priced->fix->advice->needs_no_rebuild ? MT_MIN_BOUND_SHARE / 2
                                                               : MT_MIN_BOUND_SHARE;
        priced->is_worthwhile =
            worth_ns_of(group, i) >= MT_MAX(MT_MAX(share, min_share) * active_ns, MT_MIN_SAVING_NS);
        if (priced->is_worthwhile) {
            group->first_fix = i;
            group->fate = MT_GROUP_SHOWN;
        }
    }
}

bool mt_group_has_place(const mt_group *group, const mt_place *place)
{
    for (size_t i = 0; i < group->members.count; i++) {
        const mt_finding *member = group->members.items[i];
        bool found = member->tally->place == place;
        for (size_t j = 0; j < member->other_places.count; j++)
            found |= member->other_places.items[j] == place;
        if (found)
            return true;
    }
    return false;
}

bool mt_groups_share_a_place(const mt_group *one, const mt_group *other)
{
    return mt_group_has_place(one, mt_group_leader(other)->tally->place) ||
           mt_group_has_place(other, mt_group_leader(one)->tally->place);
}
