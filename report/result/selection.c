#include "report/result/selection.h"

#include "report/result/boost_fixes.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define EACH_GROUP(group, selection)                                                               \
    for (mt_group * (group) = (selection)->groups.items;                                           \
         (group) && (group) < (selection)->groups.items + (selection)->groups.count; (group)++)

typedef MT_ARRAY(mt_group *) group_list;

static void find_subjects(void *context, const mt_step *call, mt_subject_list *subjects)
{
    const mt_selection *selection = context;
    for (size_t i = 0; i < selection->reporting.count; i++)
        mt_check_find_subjects(selection->reporting.items[i], call, subjects);
}

static int by_stake(const void *left, const void *right)
{
    double left_ns = mt_group_stake_ns(left);
    double right_ns = mt_group_stake_ns(right);
    if (left_ns != right_ns)
        return left_ns > right_ns ? -1 : 1;
    /* Equal stakes keep one order from run to run. */
    size_t left_index = mt_group_leader(left)->tally->place->index;
    size_t right_index = mt_group_leader(right)->tally->place->index;
    return (left_index > right_index) - (left_index < right_index);
}

/* One group for each finding, the largest first. */
static void gather(mt_selection *selection)
{
    for (size_t i = 0; i < selection->check_count; i++) {
        const mt_check *check = &selection->checks[i];
        if (check->findings.count)
            *MT_PUSH(&selection->reporting) = check;
        for (size_t j = 0; j < check->findings.count; j++) {
            mt_finding *finding = check->findings.items[j];
            if (finding->is_only_for_boost)
                continue;
            if (finding->subject.hidden_kind != MT_COST_COUNT)
                selection->requests.source.hidden_kinds |= 1U << finding->subject.hidden_kind;
            mt_group *group = MT_PUSH(&selection->groups);
            *MT_PUSH(&group->members) = finding;
        }
    }
    if (selection->groups.count)
        qsort(selection->groups.items, selection->groups.count, sizeof(mt_group), by_stake);
}

static bool can_merge(const mt_group *group)
{
    return group->fate != MT_GROUP_ABSORBED && !mt_group_leader(group)->is_a_hazard;
}

static bool have_one_fix(const mt_group *one, const mt_group *other)
{
    const mt_finding *a = mt_group_leader(one);
    const mt_finding *b = mt_group_leader(other);
    return a->check == b->check && a->fixes[0].advice == b->fixes[0].advice &&
           a->fixes[0].offer.is_bound == b->fixes[0].offer.is_bound;
}

/* Merges each set of at least `min_count` of these groups that have one fix, and empties the list.
 */
static void merge_alike(group_list *list, size_t min_count)
{
    for (size_t i = 0; i < list->count; i++) {
        mt_group *first = list->items[i];
        size_t count = 1;
        for (size_t j = i + 1; can_merge(first) && j < list->count; j++)
            count += can_merge(list->items[j]) && have_one_fix(first, list->items[j]);
        for (size_t j = i + 1; count >= min_count && j < list->count; j++) {
            if (have_one_fix(first, list->items[j]))
                mt_group_absorb(first, list->items[j]);
        }
    }
    free(list->items);
}

static bool are_in_one_function(const mt_group *one, const mt_group *other)
{
    const mt_finding *a = mt_group_leader(one);
    const mt_finding *b = mt_group_leader(other);
    const mt_frame *a_line = mt_library_line(a->check, a->tally->place);
    const mt_frame *b_line = mt_library_line(b->check, b->tally->place);
    return a_line && b_line && a->tally->place->site == b->tally->place->site &&
           strcmp(a_line->function, b_line->function) == 0 &&
           strcmp(a_line->file, b_line->file) == 0;
}

/* A user works around a library's function as a whole. */
static void merge_library_functions(mt_selection *selection)
{
    size_t count = MT_MIN(selection->groups.count, MT_MAX_SEPARATE_FINDINGS);
    for (size_t i = 0; i < count; i++) {
        mt_group *first = &selection->groups.items[i];
        EACH_GROUP (group, selection) {
            if (group > first && can_merge(first) && can_merge(group) &&
                have_one_fix(first, group) && are_in_one_function(first, group))
                mt_group_absorb(first, group);
        }
    }
}

static void merge_tiny(mt_selection *selection)
{
    group_list tiny = {0};
    EACH_GROUP (group, selection) {
        if (can_merge(group) && (group - selection->groups.items >= MT_MAX_SEPARATE_FINDINGS ||
                                 mt_group_stake_ns(group) < MT_TINY_SHARE * selection->active_ns))
            *MT_PUSH(&tiny) = group;
    }
    merge_alike(&tiny, MT_MIN_TINY_LINES);
}

/* Large copies that are made once usually stand side by side, and one edit or setting mends all. */
static void merge_one_time(mt_selection *selection)
{
    group_list once = {0};
    EACH_GROUP (group, selection) {
        if (can_merge(group) && mt_group_leader(group)->is_one_time)
            *MT_PUSH(&once) = group;
    }
    merge_alike(&once, 2);
}

static void merge_too_small(mt_selection *selection)
{
    group_list small = {0};
    EACH_GROUP (group, selection) {
        if (group->fate == MT_GROUP_TOO_SMALL && mt_group_worth_ns(group) > 0)
            *MT_PUSH(&small) = group;
    }
    merge_alike(&small, 2);
}

static bool is_priced(const mt_group *group)
{
    return group->fate != MT_GROUP_ABSORBED && group->fixes[group->first_fix].estimate;
}

/* The groups that may turn out to gain only together. */
typedef struct {
    const mt_check *check;
    bool with_bounds;
} candidates;

static bool is_of(const mt_group *group, candidates among)
{
    return can_merge(group) && is_priced(group) && mt_group_leader(group)->check == among.check &&
           (among.with_bounds || !group->fixes[0].is_bound);
}

/* The candidates together, but for one and for those that `skipped` marks. */
static const mt_estimate *request_together(mt_selection *selection, candidates among,
                                           const bool *skipped, const mt_group *left_out)
{
    EACH_GROUP (group, selection) {
        if (is_of(group, among) && group != left_out &&
            !(skipped && skipped[group - selection->groups.items]))
            mt_group_draft(group, 0, &selection->requests);
    }
    return mt_requests_submit(&selection->requests);
}

static double settled_ns(mt_selection *selection, const mt_estimate *estimate)
{
    mt_requests_settle(&selection->requests);
    return estimate->saving_ns;
}

static bool is_firm_alone(const mt_group *group)
{
    return group->fixes[0].is_worthwhile && !group->fixes[0].is_bound;
}

/* The line that gains most alone stands for all. With a bound among them, the whole is a bound. A
 * firm finding then also goes on standing by itself, so that its figure is not lost. */
static void join_groups(const group_list *list)
{
    bool has_bound = false;
    for (size_t i = 0; i < list->count; i++)
        has_bound |= list->items[i]->fixes[0].is_bound;
    mt_group *first = NULL;
    for (size_t i = 0; i < list->count; i++) {
        mt_group *group = list->items[i];
        if (!(has_bound && is_firm_alone(group)) &&
            (!first || mt_group_saving_ns(group, 0) > mt_group_saving_ns(first, 0)))
            first = group;
    }
    for (size_t i = 0; first && i < list->count; i++) {
        mt_group *group = list->items[i];
        if (group == first)
            continue;
        bool stays = has_bound && is_firm_alone(group);
        mt_group_absorb(first, group);
        first->is_joint = true;
        group->fate = stays ? MT_GROUP_SHOWN : group->fate;
    }
}

/* Removing one wait gains nothing while the next line waits too. Such lines are one finding, less
 * those that the others can do without. */
static void merge_joint(mt_selection *selection, candidates among)
{
    double alone_ns = 0;
    EACH_GROUP (group, selection)
        alone_ns += is_of(group, among) ? fmax(mt_group_saving_ns(group, 0), 0) : 0;
    double together_ns = settled_ns(selection, request_together(selection, among, NULL, NULL));
    if (!(together_ns > MT_JOINT_GAIN_FACTOR * alone_ns) ||
        together_ns - alone_ns < MT_MIN_BOUND_SHARE * selection->active_ns)
        return;

    EACH_GROUP (group, selection) {
        if (is_of(group, among))
            request_together(selection, among, NULL, group);
    }
    bool *needless = mt_allocate(selection->groups.count * sizeof *needless);
    double enough_ns = (1 - MT_NEEDLESS_SHARE) * together_ns;
    EACH_GROUP (group, selection)
        needless[group - selection->groups.items] =
            is_of(group, among) &&
            settled_ns(selection, request_together(selection, among, NULL, group)) >= enough_ns;
    /* Each may be needless only as long as the others stay. */
    bool prunes = settled_ns(selection, request_together(selection, among, needless, NULL)) >=
                  together_ns / MT_JOINT_GAIN_FACTOR;
    group_list joined = {0};
    EACH_GROUP (group, selection) {
        if (is_of(group, among) && !(prunes && needless[group - selection->groups.items]))
            *MT_PUSH(&joined) = group;
    }
    join_groups(&joined);
    free(joined.items);
    free(needless);
}

static bool is_in_sums(const mt_group *group)
{
    return group->fate == MT_GROUP_SHOWN && is_priced(group) &&
           !mt_group_leader(group)->subject.hidden.is_about_loading;
}

static const mt_estimate *request_pair(mt_selection *selection, const mt_group *one,
                                       const mt_group *other)
{
    if (one == other || !is_in_sums(one) || !is_in_sums(other) ||
        !mt_groups_share_a_place(one, other))
        return NULL;
    mt_group_draft(one, one->first_fix, &selection->requests);
    mt_group_draft(other, other->first_fix, &selection->requests);
    return mt_requests_submit(&selection->requests);
}

/* The fix that a group adds to a total; fix_count if there is none. */
static size_t fix_in_total(const mt_group *group, bool with_bounds)
{
    size_t fix = is_in_sums(group) ? group->first_fix : group->fix_count;
    while (fix < group->fix_count &&
           ((!with_bounds && group->fixes[fix].is_bound) || !(mt_group_saving_ns(group, fix) > 0) ||
            (fix != group->first_fix && !group->fixes[fix].is_worthwhile)))
        fix++;
    return fix;
}

/* Two rules may see one loss at one line. The larger fix stands, but no bound ousts a firm one. */
static bool supersedes(mt_selection *selection, const mt_group *large, const mt_group *small)
{
    const mt_estimate *both = request_pair(selection, large, small);
    if (!both || mt_group_worth_ns(small) > mt_group_worth_ns(large) ||
        (large->fixes[large->first_fix].is_bound && fix_in_total(small, false) < small->fix_count))
        return false;
    return settled_ns(selection, both) - mt_group_worth_ns(large) <
           MT_MIN_ADDED_SHARE * mt_group_worth_ns(small);
}

static void drop_superseded(mt_selection *selection)
{
    group_list shown = {0};
    EACH_GROUP (group, selection) {
        if (is_in_sums(group))
            *MT_PUSH(&shown) = group;
    }
    for (size_t i = 0; i < shown.count; i++) {
        for (size_t j = 0; j < shown.count; j++)
            request_pair(selection, shown.items[i], shown.items[j]);
    }
    for (size_t i = 0; i < shown.count; i++) {
        for (size_t j = 0; j < shown.count; j++) {
            if (supersedes(selection, shown.items[i], shown.items[j]))
                shown.items[j]->fate = MT_GROUP_SUPERSEDED;
        }
    }
    free(shown.items);
}

static const mt_estimate *request_total(mt_selection *selection, bool with_bounds, double *best_ns)
{
    EACH_GROUP (group, selection) {
        size_t fix = fix_in_total(group, with_bounds);
        if (fix < group->fix_count) {
            mt_group_draft(group, fix, &selection->requests);
            *best_ns = MT_MAX(*best_ns, mt_group_saving_ns(group, fix));
        }
    }
    return mt_requests_submit(&selection->requests);
}

/* Fixes that save the same time each pay their own price, so one alone can beat them together. */
static void add_up(mt_selection *selection)
{
    const mt_estimate *firm = request_total(selection, false, &selection->saving_ns);
    const mt_estimate *all = request_total(selection, true, &selection->with_bounds_ns);
    selection->saving_ns = fmax(selection->saving_ns, settled_ns(selection, firm));
    selection->with_bounds_ns =
        fmax(fmax(selection->with_bounds_ns, all->saving_ns), selection->saving_ns);
}

static void request_groups(mt_selection *selection)
{
    EACH_GROUP (group, selection) {
        if (group->fate != MT_GROUP_ABSORBED)
            mt_group_request(group, &selection->requests);
    }
}

static void judge_groups(mt_selection *selection)
{
    mt_requests_settle(&selection->requests);
    EACH_GROUP (group, selection) {
        if (group->fate != MT_GROUP_ABSORBED)
            mt_group_judge(group, selection->active_ns);
    }
}

/* Each reading of a large trace takes seconds, so the first also answers the likely later requests:
 * with few findings, there are few sets of first fixes. */
static void request_likely_sets(mt_selection *selection)
{
    enum {
        MAX_GROUPS = 3
    };
    for (size_t i = 0; i < selection->reporting.count; i++) {
        request_together(selection, (candidates){selection->reporting.items[i], false}, NULL, NULL);
        request_together(selection, (candidates){selection->reporting.items[i], true}, NULL, NULL);
    }
    group_list likely = {0};
    EACH_GROUP (group, selection) {
        if (is_in_sums(group) && mt_group_stake_ns(group) >= MT_MIN_SHARE * selection->active_ns)
            *MT_PUSH(&likely) = group;
    }
    for (unsigned set = 0; likely.count <= MAX_GROUPS && set < 1U << likely.count; set++) {
        for (size_t i = 0; i < likely.count; i++) {
            if (set >> i & 1)
                mt_group_draft(likely.items[i], 0, &selection->requests);
        }
        mt_requests_submit(&selection->requests);
    }
    free(likely.items);
}

/* A finding's count stands for the whole run, as its saving does. Rules that count something other
 * than calls, or that have a scale of their own, have seen to that. */
static void count_removed_calls(const mt_selection *selection)
{
    const mt_costs *costs = &selection->requests.costs;
    for (size_t i = 0; i < selection->reporting.count; i++) {
        const mt_check *check = selection->reporting.items[i];
        for (size_t j = 0; j < check->findings.count; j++) {
            mt_finding *finding = check->findings.items[j];
            size_t index = finding->tally->place->index;
            if (index >= costs->places.count || check->rule->counts || finding->subject.scale > 0 ||
                finding->is_one_time)
                continue;
            double count = (double)finding->count * (1 + costs->places.items[index].removed_share);
            finding->count = (uint64_t)MT_MIN(count + 0.5, 0x1p62);
        }
    }
}

bool mt_select(mt_selection *selection, mt_process *process, mt_error *error)
{
    selection->requests =
        (mt_requests){.process = process, .source = {selection, find_subjects, 0}, .error = error};
    gather(selection);
    merge_library_functions(selection);
    merge_one_time(selection);
    merge_tiny(selection);
    request_groups(selection);
    mt_boost_fixes_request(selection);
    request_likely_sets(selection);
    judge_groups(selection);

    /* The firm fixes come first, so that no bound decides which of them stand together. */
    for (int with_bounds = 0; with_bounds < 2; with_bounds++) {
        for (size_t i = 0; i < selection->reporting.count; i++)
            merge_joint(selection, (candidates){selection->reporting.items[i], with_bounds});
        request_groups(selection);
        judge_groups(selection);
    }
    merge_too_small(selection);
    request_groups(selection);
    judge_groups(selection);

    drop_superseded(selection);
    mt_boost_fixes_add(selection);
    add_up(selection);
    count_removed_calls(selection);
    return !selection->requests.has_failed;
}

void mt_selection_release(mt_selection *selection)
{
    EACH_GROUP (group, selection)
        free(group->members.items);
    free(selection->groups.items);
    free(selection->only_boost.members.items);
    free(selection->remedies.items);
    free(selection->reporting.items);
    mt_requests_release(&selection->requests);
}
