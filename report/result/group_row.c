#include "report/result/group_row.h"

#include "report/result/steady.h"
#include "report/result/values.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Of a group's other lines, this many are named in its text. */
enum {
    MAX_NAMED_LINES = 4
};

void mt_json_add_place(json_t *object, const mt_process *process, const mt_place *place)
{
    json_object_set_new(object, "site", mt_json_site(place->site));
    json_object_set_new(object, "library",
                        mt_json_frame(mt_sites_origin_library(process->sites, place->origin)));
    json_object_set_new(object, "label", mt_json_text(mt_place_label(process, place)));
}

static const char *label_of(const mt_finding *finding)
{
    return mt_place_label(finding->check->process, finding->tally->place);
}

static uint64_t count_of(const mt_group *group)
{
    uint64_t count = 0;
    for (size_t i = 0; i < group->members.count; i++)
        count += group->members.items[i]->count;
    return count;
}

/* Lines that gain only together may each need a fix of their own. */
static json_t *json_fix(const mt_group *group, size_t index)
{
    const mt_priced_fix *priced = &group->fixes[index];
    const mt_advice *advice = priced->fix->advice;
    char *text = mt_format("%s", advice->text);
    char *caution = mt_format("%s", advice->caution ? advice->caution : "");
    const char *remedy = mt_advice_remedy(advice);
    bool needs_source = !advice->needs_no_rebuild;
    for (size_t i = 1; i < group->members.count; i++) {
        const mt_fix *own_fix = mt_member_fix(group->members.items[i], priced->fix);
        const mt_advice *own = own_fix ? own_fix->advice : advice;
        if (strstr(text, own->text))
            continue;
        mt_append(&text, " At %s: %s", label_of(group->members.items[i]), own->text);
        if (own->caution && !strstr(caution, own->caution))
            mt_append(&caution, "%s%s", *caution ? " " : "", own->caution);
        remedy = NULL;
        needs_source |= !own->needs_no_rebuild;
    }
    /* A hazard is shown even where its fix loses time, which is no saving. */
    double saving_ns = mt_group_saving_ns(group, index);
    json_t *row =
        json_pack("{s:s, s:o, s:o, s:o, s:b, s:b, s:s?}", "id", advice->id, "text",
                  mt_json_take_text(text), "caution", mt_json_text(*caution ? caution : NULL),
                  "saving_ns", mt_json_whole(saving_ns >= 0 ? saving_ns : NAN), "bound",
                  priced->is_bound, "needs_source", needs_source, "remedy", remedy);
    free(caution);
    return row;
}

static char *evidence_of(const mt_group *group)
{
    const char *evidence = mt_group_leader(group)->evidence;
    size_t count = group->members.count;
    if (count == 1)
        return mt_format("%s", evidence);
    if (!group->is_joint)
        return mt_format(
            "%s lines have this fault and one fix; the figure is for all. The largest, here: %s",
            mt_count_text(count).text, evidence);
    char *text = mt_format("%s Fixing it gains little unless you also fix ", evidence);
    for (size_t i = 1; i < MT_MIN(count, 1 + MAX_NAMED_LINES); i++)
        mt_append(&text, "%s%s", i > 1 ? ", " : "", label_of(group->members.items[i]));
    if (count > 1 + MAX_NAMED_LINES)
        mt_append(&text, " and %zu more", count - 1 - MAX_NAMED_LINES);
    mt_append(&text, "; the figure is for all.");
    return text;
}

static void add_other_site(json_t *sites, const mt_process *process, const mt_place *place)
{
    json_t *site = mt_json_site(place->site);
    json_object_set_new(site, "library",
                        mt_json_frame(mt_sites_origin_library(process->sites, place->origin)));
    json_array_append_new(sites, site);
}

static json_t *json_other_sites(const mt_group *group)
{
    json_t *sites = json_array();
    for (size_t i = 0; i < group->members.count; i++) {
        const mt_finding *member = group->members.items[i];
        if (i > 0)
            add_other_site(sites, member->check->process, member->tally->place);
        for (size_t j = 0; j < member->other_places.count; j++)
            add_other_site(sites, member->check->process, member->other_places.items[j]);
    }
    return sites;
}

json_t *mt_json_group(const mt_group *group)
{
    const mt_finding *leader = mt_group_leader(group);
    const mt_tally *tally = leader->tally;
    const mt_process *process = leader->check->process;
    json_t *fixes = json_array();
    for (size_t i = group->first_fix; i < group->fix_count; i++) {
        if (i == group->first_fix || group->fixes[i].is_worthwhile)
            json_array_append_new(fixes, json_fix(group, i));
    }
    const json_t *first = json_array_get(fixes, 0);
    const char *range = mt_sites_name(process->sites, process->trace,
                                      tally->range.lead > 0 ? tally->range.value : 0);
    json_t *row = json_pack("{s:s}", "rule", leader->check->rule->name);
    mt_json_add_place(row, process, tally->place);
    json_object_update_new(
        row,
        json_pack("{s:o, s:o, s:O, s:O, s:o, s:O, s:O, s:O, s:o, s:o, s:o}", "count",
                  mt_json_count(count_of(group)), "cost_ns", mt_json_whole(group->cost->saving_ns),
                  "saving_ns", json_object_get(first, "saving_ns"), "bound",
                  json_object_get(first, "bound"), "evidence",
                  mt_json_take_text(evidence_of(group)), "fix", json_object_get(first, "text"),
                  "caution", json_object_get(first, "caution"), "needs_source",
                  json_object_get(first, "needs_source"), "fixes", fixes, "range",
                  mt_json_text(*range ? range : NULL), "victim",
                  mt_json_site(leader->victim ? leader->victim->site : NULL)));
    mt_json_add_steady(row, group);
    mt_json_add_context(row, tally->place->site);
    if (tally->stack.value)
        json_object_set_new(row, "stack",
                            mt_json_stack(mt_sites_stack(process->sites, process->trace,
                                                         tally->stack.value, tally->api)));
    json_object_set_new(row, "other_sites", json_other_sites(group));
    return row;
}

char *mt_group_excuse(const mt_group *group, double active_ns)
{
    const mt_finding *leader = mt_group_leader(group);
    const mt_estimate *estimate = group->fixes[group->first_fix].estimate;
    double saving_ns = mt_group_saving_ns(group, group->first_fix);
    double busy_ns = 0;
    for (size_t i = 0; i < group->members.count; i++)
        busy_ns += group->members.items[i]->busy_ns;
    uint64_t count = count_of(group);
    const char *noun = leader->check->rule->counts ? leader->check->rule->counts : "call";
    char *text = mt_format("%s %s%s", mt_count_text(count).text, noun, mt_plural(count));
    if (group->members.count > 1)
        mt_append(&text, " on %s lines", mt_count_text(group->members.count).text);
    mt_append(&text, " took %s", mt_duration_text(fmax(busy_ns, group->cost->saving_ns)).text);
    mt_figure active = mt_duration_text(active_ns);
    if (group->fix_count == 0)
        mt_append(&text, ", and no fix is known for this. %s", leader->evidence);
    else if (group->fate == MT_GROUP_SUPERSEDED)
        mt_append(&text, "; the fix of another finding at this line saves that too.");
    else if (isnan(saving_ns))
        mt_append(&text, " of the %s spent with CUDA.", active.text);
    else if (saving_ns > 0)
        mt_append(&text, "; the fix would save %s of the %s spent with CUDA.",
                  mt_duration_text(saving_ns).text, active.text);
    else if (saving_ns + estimate->once_ns > 0)
        mt_append(&text, "; the fix would gain %s but cost %s.",
                  mt_duration_text(saving_ns + estimate->once_ns).text,
                  mt_duration_text(estimate->once_ns).text);
    else if (group->cost->saving_ns >= MT_MIN_SAVING_NS)
        mt_append(&text, "; the fix would be no faster.");
    else
        mt_append(&text, ", all of it hidden behind other work.");
    return text;
}
