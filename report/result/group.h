/* A finding as the report gives it: one of a rule's findings, or several that stand as one, with
 * the model's estimates for them. A group borrows its members and its estimates. */
#ifndef MEMTRACE_REPORT_RESULT_GROUP_H
#define MEMTRACE_REPORT_RESULT_GROUP_H

#include "report/model/requests.h"
#include "report/rules/rule.h"

typedef enum {
    MT_GROUP_SHOWN,
    MT_GROUP_TOO_SMALL,
    MT_GROUP_SUPERSEDED, /* a larger finding at its line saves the same time */
    MT_GROUP_ABSORBED,   /* its members have gone to another group */
} mt_group_fate;

typedef struct {
    const mt_fix *fix; /* the first member's; the others have one like it, or their first */
    const mt_estimate *estimate; /* NULL if it cannot be priced */
    bool is_bound;
    bool is_worthwhile;
} mt_priced_fix;

typedef struct {
    MT_ARRAY(mt_finding *) members; /* the one that stands for all comes first */
    bool is_joint;                  /* they gain only together; else they have one fix */
    mt_group_fate fate;
    const mt_estimate *cost;
    mt_priced_fix fixes[MT_MAX_CHANGES];
    size_t fix_count;
    size_t first_fix;    /* the first that is worthwhile, if any is */
    mt_priced_fix boost; /* its fix is NULL if no member has one; see boost_fixes.h */
} mt_group;

static inline const mt_finding *mt_group_leader(const mt_group *group)
{
    return group->members.items[0];
}

/* The time that its calls took and waited. No fix of theirs can gain much more alone. */
double mt_group_stake_ns(const mt_group *group);

/* Moves the other's members to the end. */
void mt_group_absorb(mt_group *group, mt_group *other);

/* What a member does when the group applies one of its fixes. NULL if that is a boost fix which
 * does not reach the member. */
const mt_fix *mt_member_fix(const mt_finding *member, const mt_fix *fix);

/* Adds the changes of one of its fixes to the set that is being drafted. */
void mt_group_draft(const mt_group *group, size_t fix, mt_requests *requests);

/* Asks for its cost and its savings. */
void mt_group_request(mt_group *group, mt_requests *requests);

/* Once those are settled, decides which fixes are worthwhile, and whether to show it. */
void mt_group_judge(mt_group *group, double active_ns);

/* NAN if it is not known. */
double mt_group_saving_ns(const mt_group *group, size_t fix);

/* What ranks it: its first fix's saving, or else its cost. */
double mt_group_worth_ns(const mt_group *group);

bool mt_group_has_place(const mt_group *group, const mt_place *place);
bool mt_groups_share_a_place(const mt_group *one, const mt_group *other);

#endif
