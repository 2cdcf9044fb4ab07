/* slow-link: pinned copies that are slower than the hardware allows, because the PCIe link trained
 * below what card and slot offer, or because the buffer is on another NUMA node than the GPU. */
#include "report/rules/rule.h"

#include <math.h>
#include <stdlib.h>

/* Only this many remote buffers are followed at once; each copy is looked up among them. */
enum {
    MAX_REMOTE_BUFFERS = 256
};

typedef struct {
    uint64_t address;
    uint64_t bytes;
    int64_t node;
} remote_buffer;

typedef struct {
    MT_ARRAY(remote_buffer) remote;
} process_state;

typedef struct {
    mt_tally tally;
    bool is_remote;
    int64_t node;
    int64_t gpu_node;
} site_state;

/* The link's speed as a share of what it could be; 1 if that is not known. */
static double link_share(const mt_reference *reference)
{
    const mt_reference_machine *machine = reference ? mt_reference_describe(reference) : NULL;
    if (!machine || machine->link_generation <= 0 || machine->link_width <= 0 ||
        machine->max_link_generation <= 0 || machine->max_link_width <= 0)
        return 1;
    /* Each generation doubles a lane's speed, to within 2%. */
    return fmin(1, exp2(machine->link_generation - machine->max_link_generation) *
                       machine->link_width / machine->max_link_width);
}

static int64_t gpu_node_of(const mt_check *check, const mt_call *call)
{
    return mt_trace_fact_number(check->process->trace, (int)call->device, MT_FACT_NUMA_NODE, -1);
}

static remote_buffer *find_remote(const process_state *state, uint64_t address)
{
    for (size_t i = 0; i < state->remote.count; i++) {
        if (address - state->remote.items[i].address < state->remote.items[i].bytes)
            return &state->remote.items[i];
    }
    return NULL;
}

static void observe_copy(mt_check *check, const mt_step *step)
{
    const mt_call *call = &step->event.call;
    const remote_buffer *buffer = find_remote(check->state, mt_host_address(call));
    double local_ns = NAN;
    if (buffer) {
        local_ns = mt_copy_time_of(check->reference, call->direction, MT_KIND_PINNED, call->bytes)
                       .async_ns;
        if (step->timed && step->measured->timing.gpu_ns < MT_MIN_REMOTE_SLOWDOWN * local_ns)
            buffer = NULL;
    }
    if (!buffer && link_share(check->reference) == 1)
        return;
    site_state *site = mt_check_site(check, step->place);
    mt_tally_add(&site->tally, step);
    mt_check_claim(check, step->ordinal);
    if (buffer && !site->is_remote) {
        site->is_remote = true;
        site->node = buffer->node;
        site->gpu_node = gpu_node_of(check, call);
    }
}

static void observe(mt_check *check, const mt_step *step)
{
    const mt_call *call = &step->event.call;
    process_state *state = check->state;
    if (call->call_class == MT_CALL_COPY) {
        if (mt_is_plain_copy(call) && mt_host_kind(call) == MT_KIND_PINNED)
            observe_copy(check, step);
    } else if (call->call_class == MT_CALL_FREE) {
        remote_buffer *buffer = find_remote(state, call->dst);
        if (buffer)
            *buffer = state->remote.items[--state->remote.count];
    } else if (call->numa_node && state->remote.count < MAX_REMOTE_BUFFERS) {
        int64_t gpu_node = gpu_node_of(check, call);
        int64_t node = (int64_t)(call->numa_node - 1);
        if (gpu_node >= 0 && node != gpu_node)
            *MT_PUSH(&state->remote) = (remote_buffer){call->dst, call->bytes, node};
    }
}

static bool edit_local(const mt_finding *finding, const mt_step *step, mt_timing *timing)
{
    const mt_check *check = finding->check;
    const mt_call *call = &step->event.call;
    double local_ns =
        mt_copy_time_of(check->reference, call->direction, MT_KIND_PINNED, call->bytes).async_ns;
    timing->gpu_ns = fmin(timing->gpu_ns, local_ns);
    return !isnan(local_ns);
}

static bool edit_full_link(const mt_finding *finding, const mt_step *step, mt_timing *timing)
{
    (void)step;
    timing->gpu_ns *= link_share(finding->check->reference);
    return true;
}

static void report_remote(mt_check *check, site_state *site)
{
    mt_finding *finding = mt_check_report(check, &site->tally);
    finding->evidence =
        mt_format("%s at %s, from a buffer on NUMA node %lld; the GPU is on node %lld.",
                  mt_tally_phrase(&site->tally).text,
                  mt_rate_text((double)site->tally.bytes, finding->busy_ns).text,
                  (long long)site->node, (long long)site->gpu_node);
    mt_finding_offer(finding, (mt_offer){"bind-to-node", .edit = edit_local});
}

static void conclude(mt_check *check)
{
    site_state *worst = NULL;
    uint64_t count = 0;
    double cost_ns = 0;
    for (size_t i = 0; i < check->sites.count; i++) {
        site_state *site = (site_state *)check->sites.items[i];
        if (site && site->is_remote) {
            report_remote(check, site);
        } else if (site) {
            worst = worst && worst->tally.bytes >= site->tally.bytes ? worst : site;
            count += site->tally.count;
            cost_ns += mt_tally_ns(&site->tally);
        }
    }
    if (!worst)
        return;
    const mt_reference_machine *machine = mt_reference_describe(check->reference);
    mt_finding *finding = check->everywhere = mt_check_report(check, &worst->tally);
    finding->count = count;
    finding->busy_ns = cost_ns;
    finding->evidence = mt_format(
        "Under load the link ran at PCIe %d x%d, though card and slot offer PCIe %d x%d. That "
        "limits all %s large pinned copies; most of the bytes move here.",
        machine->link_generation, machine->link_width, machine->max_link_generation,
        machine->max_link_width, mt_count_text(count).text);
    mt_finding_offer(finding, (mt_offer){"check-slot", edit_full_link, .is_bound = true});
}

static void release(mt_check *check)
{
    process_state *state = check->state;
    free(state->remote.items);
}

const mt_rule mt_rule_slow_link = {
    .name = "slow-link",
    .needs = MT_NEEDS(MACHINE),
    .observes = MT_CLASS(COPY) | MT_CLASS(ALLOC) | MT_CLASS(FREE),
    .copy_traits = MT_COPY_LARGE,
    .is_about_the_link = true,
    .state_bytes = sizeof(process_state),
    .site_bytes = sizeof(site_state),
    .observe = observe,
    .conclude = conclude,
    .release = release,
};
