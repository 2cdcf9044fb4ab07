/* zero-copy: a kernel works on mapped host memory, so each access crosses the bus. The trace shows
 * that an argument points there, but not how often the kernel follows it, so the saving is a bound.
 *
 * Mapped memory is the right choice for data that crosses once. It loses when the same data is used
 * by launch after launch, or read many times within one.
 *
 * So each launch's time is held against one pass over the bus, from the pointer to the end of
 * its allocation. A launch of a few passes at most is a finding if an earlier one had the same
 * pointer, unless that is output which the host waited for in between. A longer launch is a
 * finding without a figure if the pointer is a large const parameter: the kernel may read it
 * many times, or only compute. A long kernel that reads again through any other parameter is
 * listed as checked. */
#include "report/analysis/sampling.h"
#include "report/rules/rule.h"
#include "report/symbols/signature.h"

#include <math.h>
#include <stdlib.h>

enum {
    /* Past this many distinct pointers, the earlier ones are forgotten. */
    MAX_POINTERS = 1 << 18,
    NAME_COLUMNS = 60,
};

typedef struct {
    uint64_t syncs; /* the process's count at its last use */
} pointer_use;

typedef struct {
    mt_map pointers;
    mt_map generations; /* end of a pinned allocation -> how many have ended there */
    uint64_t syncs;
    mt_sampling sampling;
} process_state;

typedef struct {
    mt_tally tally; /* of the launches that could gain */
    const char *kernel;
    uint64_t kernel_id;
    uint64_t inputs; /* a bit for each of its parameters that points to const */
    uint64_t launches, reuses, bytes;
    double kernel_ns, bus_ns, copy_ns;
    double claimed_ns;
    double crossing_ns; /* of that, in launches that last about as long as one pass */
    mt_sampled sampled;
} site_state;

/* What one launch has in mapped memory. */
typedef struct {
    uint64_t bytes;
    bool has_input; /* large enough to be read again from the host */
} mapped;

static double bus_ns_of(const mt_check *check, uint64_t bytes)
{
    return mt_machine_ns(&check->process->machine, MT_CURVE_ZERO_COPY_READ, bytes);
}

/* What the reference's pass takes beyond a pass over nothing, which is the launch and the wait. */
static double device_ns_of(const mt_check *check, uint64_t bytes)
{
    const mt_machine *machine = &check->process->machine;
    return mt_machine_ns(machine, MT_CURVE_DEVICE_READ, bytes) -
           mt_machine_ns(machine, MT_CURVE_DEVICE_READ, 0);
}

static void learn_kernel(const mt_check *check, site_state *site, const mt_step *launch)
{
    uint64_t id = launch->ops->event.op.name;
    if (site->kernel && site->kernel_id == id)
        return;
    site->kernel_id = id;
    site->kernel = mt_sites_name(check->process->sites, check->process->trace, id);
    site->inputs = mt_signature_inputs(mt_trace_string(check->process->trace, id));
}

static bool is_input(const site_state *site, const mt_part *argument)
{
    return argument->dst > 0 && argument->dst <= 64 && (site->inputs >> (argument->dst - 1) & 1);
}

/* A kernel that marks its inputs const is taken to write to its other pointers. */
static bool is_output(const site_state *site, const mt_part *argument)
{
    return argument->dst > 0 && site->inputs && !is_input(site, argument);
}

static mapped mapped_of(const site_state *site, const mt_step *launch)
{
    mapped memory = {0};
    for (const mt_step *part = launch->parts; part; part = part->next) {
        const mt_part *argument = &part->event.part;
        memory.bytes += argument->bytes;
        memory.has_input |= is_input(site, argument) && argument->bytes >= MT_MIN_REREAD_BYTES;
    }
    return memory;
}

/* The same memory went to an earlier launch, and need not have crossed the bus in between. */
static bool is_reuse(process_state *state, const site_state *site, const mt_part *argument)
{
    const uint64_t *generation = mt_map_get(&state->generations, argument->src + argument->bytes);
    uint64_t key = mt_key(argument->src, generation ? *generation : 0);
    bool is_known = mt_map_get(&state->pointers, key);
    if (!is_known && state->pointers.count == MAX_POINTERS)
        mt_map_clear(&state->pointers, free);
    pointer_use *use = mt_map_obtain(&state->pointers, key, sizeof *use);
    bool host_took_it = is_output(site, argument) && use->syncs != state->syncs;
    use->syncs = state->syncs;
    return is_known && !host_took_it;
}

static void observe_launch(mt_check *check, const mt_step *step)
{
    process_state *state = check->state;
    site_state *site = mt_check_site(check, step->place);
    learn_kernel(check, site, step);
    mapped memory = mapped_of(site, step);
    bool reuses = false;
    for (const mt_step *part = step->parts; part; part = part->next)
        reuses |= is_reuse(state, site, &part->event.part);
    double kernel_ns = step->measured->timing.gpu_ns;
    double bus_ns = bus_ns_of(check, memory.bytes);
    bool is_bus_bound = kernel_ns <= MT_BUS_BOUND_PASSES * bus_ns;
    site->launches++;
    site->bytes = MT_MAX(site->bytes, memory.bytes);
    site->kernel_ns += kernel_ns;
    site->bus_ns += MT_MIN(bus_ns, kernel_ns);
    if (is_bus_bound ? !reuses : !memory.has_input)
        return;
    if (site->tally.count == 0)
        mt_sampled_hold(&site->sampled, &state->sampling, step->event.start_ns);
    mt_tally_add(&site->tally, step);
    mt_check_claim(check, step->ordinal);
    site->sampled.amounts[state->sampling.span] += kernel_ns;
    site->claimed_ns += kernel_ns;
    site->crossing_ns += is_bus_bound ? kernel_ns : 0;
    site->reuses += reuses;
    site->copy_ns += reuses ? 0 : bus_ns;
}

static void observe(mt_check *check, const mt_step *step)
{
    process_state *state = check->state;
    const mt_call *call = &step->event.call;
    if (step->event.type == MT_EVENT_COVERAGE) {
        mt_sampling_follow(&state->sampling, &step->event.coverage, MT_SEES_GPU);
    } else if (call->call_class == MT_CALL_LAUNCH) {
        if (step->parts && step->timed)
            observe_launch(check, step);
    } else if (call->call_class != MT_CALL_FREE) {
        state->syncs += step->measured->timing.waits;
    } else if (call->dst_kind == MT_KIND_PINNED && state->pointers.count) {
        ++*(uint64_t *)mt_map_obtain(&state->generations, call->dst + call->bytes,
                                     sizeof(uint64_t));
    }
}

static void dismiss(mt_check *check, site_state *site, const char *kernel)
{
    site->tally.busy_ns = site->bus_ns;
    mt_figure bytes = mt_bytes_text(site->bytes);
    mt_check_dismiss(
        check, &site->tally,
        site->kernel_ns > MT_BUS_BOUND_PASSES * site->bus_ns
            ? mt_format("one pass over %s of mapped memory is %.1f%% of %s's time, and overlaps "
                        "its work. It matters only if the kernel reads it many times.",
                        bytes.text, 100 * site->bus_ns / site->kernel_ns, kernel)
            : mt_format("each launch of %s has new data in %s of mapped memory, which a copy "
                        "would have to move too.",
                        kernel, bytes.text));
}

/* A kernel that lasts about as long as one pass over the bus is held up by it. */
static bool edit_on_device(const mt_finding *finding, const mt_step *step, mt_timing *timing)
{
    site_state *site = (site_state *)finding->tally;
    learn_kernel(finding->check, site, step);
    mapped memory = mapped_of(site, step);
    double bus_ns = bus_ns_of(finding->check, memory.bytes);
    double kept =
        MT_MIN(MT_MAX(device_ns_of(finding->check, memory.bytes), 0) / MT_MAX(bus_ns, 1), 1);
    double kernel_ns = step->measured->timing.gpu_ns;
    bool all_crosses = memory.has_input && kernel_ns <= MT_BUS_BOUND_PASSES * bus_ns;
    double crossing_ns = all_crosses ? kernel_ns : MT_MIN(kernel_ns, bus_ns);
    timing->gpu_ns -= MT_MIN(crossing_ns * (1 - kept), timing->gpu_ns);
    return true;
}

static void judge(mt_check *check, void *site_state_pointer)
{
    const process_state *state = check->state;
    site_state *site = site_state_pointer;
    char *kernel = mt_safe_text(*site->kernel ? site->kernel : "the kernel", NAME_COLUMNS);
    if (site->tally.count == 0) {
        if (site->bytes >= MT_MIN_REREAD_BYTES)
            dismiss(check, site, kernel);
        free(kernel);
        return;
    }
    mt_sampled_release(&site->sampled, &state->sampling, check->process->trace->last_ns);
    mt_finding *finding = mt_check_report(check, &site->tally);
    double scale = finding->subject.scale = mt_sampled_scale(&site->sampled, site->reuses > 0);
    finding->count = (uint64_t)MT_MIN(scale * (double)finding->count + 0.5, 0x1p62);
    finding->busy_ns *= scale;
    finding->evidence = mt_format(
        "%s launch%s of %s got up to %s of mapped host memory.", mt_count_text(site->launches).text,
        site->launches == 1 ? "" : "es", kernel, mt_bytes_text(site->bytes).text);
    if (site->reuses)
        mt_append(&finding->evidence, " %s used it again, across the bus each time.",
                  mt_count_text(site->reuses).text);
    if (site->kernel_ns > MT_BUS_BOUND_PASSES * site->bus_ns)
        mt_append(&finding->evidence,
                  " A launch lasts as long as %.0f passes over it; if the kernel reads it only "
                  "once and computes the rest of the time, there is nothing to gain.",
                  site->kernel_ns / MT_MAX(site->bus_ns, 1));
    if (scale > 1)
        mt_append(&finding->evidence, " That is in the samples; the run had %.1f times as much.",
                  scale);
    mt_append(&finding->evidence, " Pointers that a kernel loads from memory are not seen.");
    /* How much of a longer kernel is the bus is not in the trace, so that gets no figure. */
    bool is_priced = 2 * site->crossing_ns >= site->claimed_ns;
    if (is_priced)
        mt_finding_hide(finding, MT_COST_MAPPED, edit_on_device);
    else
        mt_append(&finding->evidence, " The launches took %s.",
                  mt_duration_text(finding->busy_ns).text);
    mt_finding_offer(finding, (mt_offer){"copy-to-device", is_priced ? edit_on_device : NULL,
                                         .once_ns = scale * site->copy_ns, .is_bound = true});
    free(kernel);
}

static void release(mt_check *check)
{
    process_state *state = check->state;
    mt_map_clear(&state->pointers, free);
    mt_map_clear(&state->generations, free);
}

const mt_rule mt_rule_zero_copy = {
    .name = "zero-copy",
    .needs = MT_NEEDS(ARGUMENTS),
    .observes =
        MT_CLASS(LAUNCH) | MT_CLASS(COPY) | MT_CLASS(FREE) | MT_SYNC_CLASSES | MT_EVENTS(COVERAGE),
    .is_about_the_link = true,
    .copy_traits = MT_COPY_AFTER_LAUNCH,
    .state_bytes = sizeof(process_state),
    .site_bytes = sizeof(site_state),
    .observe = observe,
    .judge = judge,
    .release = release,
};
