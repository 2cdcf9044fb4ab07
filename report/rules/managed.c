#include "report/rules/managed.h"

#include <math.h>
#include <stdlib.h>

enum {
    NAMED_TOUCHERS = 2,
    NAME_COLUMNS = 60,
};

mt_finding *mt_managed_report(mt_check *check, const mt_managed *site, unsigned kinds)
{
    mt_managed_case *state = mt_check_site(check, site->place);
    state->managed = site;
    state->kinds = kinds;
    state->prefetch_factor = 1;
    for (int kind = 0; kind < MT_STALL_KIND_COUNT; kind++) {
        if (kinds >> kind & 1) {
            state->tally.count += mt_managed_scaled(site, site->stalls[kind].faults);
            state->tally.busy_ns += site->scale * mt_managed_stall_ns(site, kind);
        }
    }
    mt_finding *finding = mt_check_report(check, &state->tally);
    mt_finding_hide(finding, MT_COST_COUNT, mt_edit_without_stalls);
    return finding;
}

static bool is_its_stall(const mt_managed_case *state, const mt_stall *stall)
{
    return state && state->managed == stall->owner && (state->kinds >> stall->kind & 1);
}

void mt_managed_claim(mt_check *check)
{
    size_t count = 0;
    const mt_stall *stalls = mt_paging_all_stalls(check->process->paging, &count);
    for (size_t i = 0; i < count; i++) {
        size_t index = stalls[i].owner->place->index;
        if (index < check->sites.count &&
            is_its_stall((const mt_managed_case *)check->sites.items[index], &stalls[i]))
            mt_check_claim(check, stalls[i].ordinal);
    }
}

bool mt_managed_concerns(const mt_finding *finding, const mt_step *call)
{
    size_t count = 0;
    const mt_stall *stalls = mt_paging_stalls(finding->check->process->paging, call, &count);
    for (size_t i = 0; i < count; i++) {
        if (is_its_stall((const mt_managed_case *)finding->tally, &stalls[i]))
            return true;
    }
    return false;
}

bool mt_managed_edit(const mt_finding *finding, const mt_step *call, mt_timing *timing,
                     mt_stall_gain *gain_ns)
{
    size_t count = 0;
    const mt_stall *stalls = mt_paging_stalls(finding->check->process->paging, call, &count);
    const mt_managed_case *state = (const mt_managed_case *)finding->tally;
    mt_timing proposed = *timing;
    for (size_t i = 0; i < count; i++) {
        double ns = is_its_stall(state, &stalls[i]) ? gain_ns(state, &stalls[i]) : 0;
        if (isnan(ns))
            return false;
        mt_stall_shorten(&stalls[i], &proposed, ns);
    }
    *timing = proposed;
    return true;
}

static double whole_stall_ns(const mt_managed_case *state, const mt_stall *stall)
{
    (void)state;
    return stall->untraced_ns;
}

bool mt_edit_without_stalls(const mt_finding *finding, const mt_step *call, mt_timing *timing)
{
    return mt_managed_edit(finding, call, timing, whole_stall_ns);
}

/* Where a prefetch would be slower, as for sparse use, the fix leaves that call alone. */
static double prefetch_gain_ns(const mt_managed_case *state, const mt_stall *stall)
{
    return stall->untraced_ns - state->prefetch_factor * stall->prefetch_ns;
}

bool mt_edit_prefetched(const mt_finding *finding, const mt_step *call, mt_timing *timing)
{
    return mt_managed_edit(finding, call, timing, prefetch_gain_ns);
}

/* The library sees launches, but not where the CPU is about to touch a page. */
static double gpu_prefetch_gain_ns(const mt_managed_case *state, const mt_stall *stall)
{
    return stall->on_gpu ? prefetch_gain_ns(state, stall) : 0;
}

static bool edit_prefetched_to_gpu(const mt_finding *finding, const mt_step *call,
                                   mt_timing *timing)
{
    return mt_managed_edit(finding, call, timing, gpu_prefetch_gain_ns);
}

/* It is a bound, since the trace does not show whether a kernel was handed the memory's address. A
 * __managed__ variable needs no argument. */
void mt_managed_offer_boost(mt_finding *finding)
{
    const mt_managed_case *state = (const mt_managed_case *)finding->tally;
    double gpu_ns = 0;
    for (int kind = 0; kind < MT_STALL_KIND_COUNT; kind++)
        gpu_ns += state->kinds >> kind & 1 ? state->managed->stalls[kind].gpu_ns : 0;
    if (gpu_ns > 0 && !state->managed->is_variable && !state->managed->is_stray)
        mt_finding_offer(finding,
                         (mt_offer){"boost-prefetch", edit_prefetched_to_gpu, .is_bound = true});
}

char *mt_toucher_phrase(mt_toucher *const *touchers, size_t count, bool repeats,
                        const char *fallback)
{
    char *text = mt_format("%s", "");
    size_t found = 0;
    for (size_t i = 0; i < count; i++) {
        const mt_toucher *toucher = touchers[i];
        if ((repeats && !toucher->repeats) || found++ >= NAMED_TOUCHERS)
            continue;
        bool is_candidate = toucher->unsure == toucher->faults;
        char *name = mt_safe_text(toucher->name, NAME_COLUMNS);
        mt_append(&text, "%s%s%s", found > 1 ? ", " : "", is_candidate ? "perhaps " : "", name);
        free(name);
    }
    if (found == 0)
        mt_append(&text, "%s", fallback);
    else if (found > NAMED_TOUCHERS)
        mt_append(&text, " and %zu more", found - NAMED_TOUCHERS);
    return text;
}
