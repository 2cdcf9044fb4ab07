#include "tools/memtrace/try/candidates.h"

#include "report/result/values.h"
#include "tools/memtrace/try/contest.h"

#include <fnmatch.h>
#include <string.h>

typedef struct {
    const char *pattern;
    int remedy;
} pairing;

static const pairing by_rule[] = {
    {"pageable", MT_BOOST_STAGING},         {"cold-pages", MT_BOOST_STAGING},
    {"alloc-churn", MT_BOOST_DEVICE_CACHE}, {"pin-churn", MT_BOOST_PINNED_CACHE},
    {"managed-*", MT_BOOST_PREFETCH},       {0}};

static const pairing by_fix[] = {
    {"keep-pool", MT_BOOST_POOL_KEEP},  {"huge-heap", MT_REMEDY_HUGE_PAGES},
    {"keep-heap", MT_REMEDY_KEEP_HEAP}, {"load-eagerly", MT_REMEDY_EAGER_LOADING},
    {"bind-to-node", MT_REMEDY_NUMA},   {0}};

static mt_remedy_set look_up(const pairing *table, const char *name)
{
    while (table->pattern && fnmatch(table->pattern, name, 0) != 0)
        table++;
    return table->pattern ? MT_REMEDY_BIT(table->remedy) : 0;
}

/* For a finding or a checked row, which has no fixes. */
static mt_remedy_set remedies_for(const json_t *row, mt_program *program)
{
    mt_remedy_set set = look_up(by_rule, mt_json_text_at(row, "rule"));
    const json_t *fixes = json_object_get(row, "fixes");
    for (size_t i = 0; i < json_array_size(fixes); i++) {
        const json_t *fix = json_array_get(fixes, i);
        set |= look_up(by_fix, mt_json_text_at(fix, "id"));
        set |= mt_remedy_named(mt_json_text_at(fix, "remedy"));
        program->may_use_torch |= strstr(mt_json_text_at(fix, "text"), "THP_MEM_ALLOC") != NULL;
    }
    /* The device cache does not hold what comes from a pool. */
    if (set & MT_REMEDY_BIT(MT_BOOST_POOL_KEEP))
        set &= ~MT_REMEDY_BIT(MT_BOOST_DEVICE_CACHE);
    return set;
}

/* Each class of sizes starts at a power of two, so its mean is on the same side as its copies. */
static bool has_copies_to_stage(const json_t *report)
{
    const json_t *routes = json_object_get(report, "transfers");
    for (size_t i = 0; i < json_array_size(routes); i++) {
        const json_t *route = json_array_get(routes, i);
        if (strcmp(mt_json_text_at(route, "src_kind"), "pageable") != 0 &&
            strcmp(mt_json_text_at(route, "dst_kind"), "pageable") != 0)
            continue;
        const json_t *sizes = json_object_get(route, "by_size");
        for (size_t k = 0; k < json_array_size(sizes); k++) {
            const json_t *size = json_array_get(sizes, k);
            if (mt_json_count_at(size, "bytes") >=
                mt_json_count_at(size, "count") * MT_BOOST_MIN_STAGED_BYTES)
                return true;
        }
    }
    return false;
}

/* Returns the remedies of the rows, and adds each row's cost to theirs. */
static mt_remedy_set add_costs(const json_t *rows, mt_program *program, uint64_t *cost_ns)
{
    mt_remedy_set all = 0;
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        mt_remedy_set set = remedies_for(row, program);
        for (int remedy = 0; remedy < MT_REMEDY_COUNT; remedy++)
            cost_ns[remedy] += set & MT_REMEDY_BIT(remedy) ? mt_json_count_at(row, "cost_ns") : 0;
        all |= set;
    }
    return all;
}

mt_remedy_set mt_candidates_of(const json_t *report, mt_program *program)
{
    uint64_t cost_ns[MT_REMEDY_COUNT] = {0};
    program->may_use_torch = false;
    /* A finding is reason enough, except that eager loading only moves its cost. */
    mt_remedy_set set = add_costs(json_object_get(report, "findings"), program, cost_ns) &
                        ~MT_REMEDY_BIT(MT_REMEDY_EAGER_LOADING);
    /* What no edit can gain, a remedy may: staging helps a buffer that is used only once. But it
     * cannot gain more than the cost, and a gain under the margin would not count. */
    add_costs(json_object_get(report, "checked"), program, cost_ns);
    double wall_ns = mt_json_number_at(json_object_get(report, "totals"), "wall_ns");
    for (int remedy = 0; remedy < MT_REMEDY_COUNT; remedy++)
        set |= (double)cost_ns[remedy] > MT_MARGIN_SHARE * wall_ns ? MT_REMEDY_BIT(remedy) : 0;
    return has_copies_to_stage(report) ? set : set & ~MT_REMEDY_BIT(MT_BOOST_STAGING);
}
