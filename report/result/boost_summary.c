#include "report/result/boost_summary.h"

#include "report/result/result.h"

#include <stdlib.h>
#include <string.h>

#define NAME(identifier, name, description) name,
static const char *const names[MT_BOOST_REMEDY_COUNT] = {MT_BOOST_REMEDIES(NAME)};

void mt_boost_summary_add(mt_boost_summary *summary, const mt_process *process,
                          const mt_selection *selection)
{
    for (size_t remedy = 0; remedy < MT_BOOST_REMEDY_COUNT; remedy++) {
        summary->remedies[remedy].was_active |= mt_process_has_remedy(process, names[remedy]);
        for (size_t i = 0; i < selection->remedies.count; i++) {
            const mt_priced_fix *whole = &selection->remedies.items[i];
            if (!whole->is_worthwhile ||
                strcmp(mt_advice_remedy(whole->fix->advice), names[remedy]) != 0)
                continue;
            summary->remedies[remedy].is_bound |= whole->is_bound;
            mt_parallel_add(&summary->remedies[remedy].saving, process->group,
                            whole->estimate->saving_ns);
        }
    }
}

/* A small gain is no news to a user who has been told that nothing is worth fixing. */
static bool is_news(const json_t *result, double saving_ns)
{
    double active_ns = mt_json_number_at(json_object_get(result, "totals"), "active_ns");
    return saving_ns > 0 && saving_ns >= MT_MIN_ONLY_BOOST_SHARE * active_ns &&
           json_array_size(json_object_get(result, "findings"));
}

void mt_boost_summary_close(mt_boost_summary *summary, json_t *result)
{
    json_t *active = json_array();
    json_t *savings = json_array();
    char *list = mt_format("%s", "");
    for (size_t remedy = 0; remedy < MT_BOOST_REMEDY_COUNT; remedy++) {
        if (summary->remedies[remedy].was_active) {
            json_array_append_new(active, json_string(names[remedy]));
            mt_append(&list, "%s%s", *list ? ", " : "", names[remedy]);
        }
        double saving_ns = mt_parallel_ns(&summary->remedies[remedy].saving);
        if (is_news(result, saving_ns))
            json_array_append_new(savings, json_pack("{s:s, s:o, s:b}", "remedy", names[remedy],
                                                     "saving_ns", mt_json_whole(saving_ns), "bound",
                                                     summary->remedies[remedy].is_bound));
        free(summary->remedies[remedy].saving.items);
    }
    if (*list)
        mt_result_note(result, mt_format("The program ran under " MT_BOOST_LIBRARY " (%s). Times "
                                         "include that, and savings come on top of it.",
                                         list));
    free(list);
    mt_json_sort(savings, "saving_ns", "saving_ns");
    json_object_set_new(result, "boost",
                        json_pack("{s:o, s:o}", "active", active, "savings", savings));
}
