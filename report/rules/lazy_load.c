/* lazy-load: the driver loads a module inside a copy or a launch, after the transfers have begun.
 * Loading eagerly moves that work to start-up rather than ending it, so the saving is a bound. */
#include "report/rules/rule.h"

#include "report/symbols/patterns.h"

#include <string.h>

typedef struct {
    mt_tally tally;
    double load_ns;
} site_state;

/* A static cudart's loading before a launch shows as calls of its own, to the library API. A
 * program that loads a module itself uses cuModuleLoad, which no setting moves. */
static double load_ns_of(const mt_check *check, const mt_step *step)
{
    const mt_call *call = &step->event.call;
    if (call->call_class != MT_CALL_MODULE_LOAD)
        return (double)step->phase_ns[MT_PHASE_MODULE_LOAD];
    const char *api = mt_trace_string(check->process->trace, call->api);
    return strncmp(api, "cuModuleLoad", strlen("cuModuleLoad")) == 0
               ? 0
               : step->measured->timing.load_ns;
}

static void observe(mt_check *check, const mt_step *step)
{
    bool transfers_began = check->process->outline.copies > (step->sort == MT_CALL_COPY);
    double load_ns = load_ns_of(check, step);
    if (transfers_began && load_ns > 0) {
        site_state *site = mt_check_site(check, step->place);
        mt_tally_add(&site->tally, step);
        mt_check_claim(check, step->ordinal);
        site->load_ns += load_ns;
    }
}

static bool edit_eager(const mt_finding *finding, const mt_step *step, mt_timing *timing)
{
    const mt_check *check = finding->check;
    timing->load_ns -= MT_MIN(load_ns_of(check, step), timing->load_ns);
    return true;
}

/* Frameworks and NVIDIA's libraries ship thousands of kernels, and loading them all takes far
 * longer than loading those in use. A library that has loaded any is in some stack of the trace. */
static bool has_large_libraries(const mt_trace *trace)
{
    static const char libraries[] =
        "*/libcublas* */libcudnn* */libcufft* */libcurand* */libcusolver* */libcusparse* "
        "*/libcutensor* */libcudss* */libnccl* */libnpp* */libnvinfer* */libnvjpeg* */libcudf* "
        "*/libtorch* */libonnxruntime* */libopencv_cuda*";
    for (uint64_t id = 1; id <= trace->definitions[MT_DEFINE_MODULE].count; id++) {
        if (mt_matches_any(libraries, mt_trace_module_path(trace, id)))
            return true;
    }
    return false;
}

/* One setting fixes every site, so there is one finding, at the worst. */
static void conclude(mt_check *check)
{
    const char *loading = mt_trace_fact(check->process->trace, MT_PROCESS, MT_FACT_MODULE_LOADING);
    site_state *worst = NULL;
    uint64_t count = 0;
    double load_ns = 0;
    for (size_t i = 0; i < check->sites.count; i++) {
        site_state *site = (site_state *)check->sites.items[i];
        if (!site)
            continue;
        worst = worst && worst->load_ns >= site->load_ns ? worst : site;
        count += site->tally.count;
        load_ns += site->load_ns;
    }
    if (!worst || (loading && strcmp(loading, "EAGER") == 0))
        return;
    if (mt_is_python(worst->tally.place) || has_large_libraries(check->process->trace)) {
        mt_tally all = {.place = worst->tally.place, .busy_ns = load_ns};
        mt_check_dismiss(
            check, &all,
            mt_format("Loading kernels on first use took %s in %s call%s. That happens "
                      "once; leave it out of timings with a warm-up step.",
                      mt_duration_text(load_ns).text, mt_count_text(count).text, mt_plural(count)));
        return;
    }
    mt_finding *finding = check->everywhere = mt_check_report(check, &worst->tally);
    finding->count = count;
    finding->busy_ns = load_ns;
    finding->is_one_time = true;
    finding->evidence = mt_format(
        "%s call%s stopped to load code on first use while transfers were under way: %s in all, %s "
        "of it here.",
        mt_count_text(count).text, mt_plural(count), mt_duration_text(load_ns).text,
        mt_duration_text(worst->load_ns).text);
    mt_finding_hide(finding, MT_COST_COUNT, edit_eager);
    finding->subject.hidden.is_about_loading = true;
    mt_finding_offer(finding, (mt_offer){"load-eagerly", edit_eager, .is_bound = true});
}

const mt_rule mt_rule_lazy_load = {
    .name = "lazy-load",
    .needs = MT_NEEDS(MODULES),
    .observes = MT_CLASS(COPY) | MT_CLASS(LAUNCH) | MT_CLASS(MODULE_LOAD),
    .copy_traits = MT_COPY_LOADING,
    .site_bytes = sizeof(site_state),
    .observe = observe,
    .conclude = conclude,
};
