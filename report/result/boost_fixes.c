#include "report/result/boost_fixes.h"

#include <math.h>
#include <stdlib.h>

#define EACH_FINDING(finding, selection)                                                           \
    for (size_t check_ = 0; check_ < (selection)->check_count; check_++)                           \
        for (mt_finding * *(finding) = (selection)->checks[check_].findings.items;                 \
             (finding) && (finding) < (selection)->checks[check_].findings.items +                 \
                                          (selection)->checks[check_].findings.count;              \
             (finding)++)

static void request_whole_run(mt_selection *selection, const mt_advice *advice)
{
    mt_priced_fix whole = {0};
    EACH_FINDING (finding, selection) {
        const mt_fix *fix = &(*finding)->boost;
        if (fix->advice == advice && fix->change && (*finding)->check->reference) {
            whole.fix = fix;
            whole.is_bound |= fix->offer.is_bound;
            mt_requests_add(&selection->requests, fix->change);
        }
    }
    if (whole.fix) {
        whole.estimate = mt_requests_submit(&selection->requests);
        *MT_PUSH(&selection->remedies) = whole;
    }
}

/* One remedy serves all such lines, so they are one finding, at the costliest. A line at which
 * another rule's finding offers the remedy is left to that one. */
static void gather_only_boost(mt_selection *selection)
{
    MT_ARRAY(bool) is_offered = {0};
    EACH_FINDING (finding, selection) {
        if ((*finding)->boost.advice && !(*finding)->is_only_for_boost)
            *MT_AT(&is_offered, (*finding)->tally->place->index) = true;
    }
    mt_group *group = &selection->only_boost;
    EACH_FINDING (finding, selection) {
        if (!(*finding)->is_only_for_boost || *MT_AT(&is_offered, (*finding)->tally->place->index))
            continue;
        *MT_PUSH(&group->members) = *finding;
        if ((*finding)->busy_ns > mt_group_leader(group)->busy_ns) {
            group->members.items[group->members.count - 1] = group->members.items[0];
            group->members.items[0] = *finding;
        }
    }
    free(is_offered.items);
}

void mt_boost_fixes_request(mt_selection *selection)
{
    for (const mt_advice *advice = mt_boost_advice; advice->id; advice++)
        request_whole_run(selection, advice);
    gather_only_boost(selection);
    if (selection->only_boost.members.count)
        mt_group_request(&selection->only_boost, &selection->requests);
}

static bool reaches(const mt_selection *selection, double ns, double share)
{
    return ns >= MT_MAX(share * selection->active_ns, MT_MIN_SAVING_NS);
}

static double saving_ns_of(const mt_priced_fix *priced)
{
    return priced->estimate ? priced->estimate->saving_ns : NAN;
}

static void judge(const mt_selection *selection, mt_priced_fix *priced, double cost_ns)
{
    bool is_known = !isnan(saving_ns_of(priced));
    priced->is_bound |= is_known && priced->estimate->is_rough;
    priced->is_worthwhile =
        reaches(selection, is_known ? saving_ns_of(priced) : cost_ns,
                is_known && !priced->is_bound ? MT_MIN_SHARE : MT_MIN_BOUND_SHARE / 2);
}

/* Whether a finding at one of its lines already offers the remedy. */
static bool is_offered_beside(const mt_selection *selection, const mt_group *group)
{
    for (size_t i = 0; i < selection->groups.count; i++) {
        const mt_group *other = &selection->groups.items[i];
        if (other->fate == MT_GROUP_SHOWN && other->boost.fix && other->boost.is_worthwhile &&
            other->boost.fix->advice == group->boost.fix->advice &&
            mt_groups_share_a_place(group, other))
            return true;
    }
    return false;
}

static bool stands_on_boost(const mt_selection *selection, const mt_group *group)
{
    double share = MT_MAX(MT_MIN_ONLY_BOOST_SHARE, mt_group_leader(group)->check->rule->min_share);
    return group->boost.fix && !group->boost.is_bound &&
           reaches(selection, saving_ns_of(&group->boost), share) &&
           !is_offered_beside(selection, group);
}

static void show_for_boost(mt_group *group)
{
    group->fate = MT_GROUP_SHOWN;
    group->first_fix = group->fix_count;
    group->fixes[group->fix_count++] = group->boost;
}

void mt_boost_fixes_add(mt_selection *selection)
{
    for (size_t i = 0; i < selection->remedies.count; i++)
        judge(selection, &selection->remedies.items[i], 0);
    for (size_t i = 0; i < selection->groups.count; i++) {
        mt_group *group = &selection->groups.items[i];
        if (group->fate == MT_GROUP_ABSORBED || !group->boost.fix)
            continue;
        judge(selection, &group->boost, group->cost->saving_ns);
        if (group->fate == MT_GROUP_SHOWN)
            group->fixes[group->fix_count++] = group->boost;
    }
    for (size_t i = 0; i < selection->groups.count; i++) {
        mt_group *group = &selection->groups.items[i];
        if (group->fate == MT_GROUP_TOO_SMALL && stands_on_boost(selection, group))
            show_for_boost(group);
    }
    mt_group *rest = &selection->only_boost;
    if (rest->members.count == 0)
        return;
    judge(selection, &rest->boost, 0);
    if (stands_on_boost(selection, rest)) {
        show_for_boost(rest);
        *MT_PUSH(&selection->groups) = *rest;
        *rest = (mt_group){0};
    }
}
