/* managed-overcommit: cudaMallocManaged granted more than the host can hold. It costs no time, but
 * the kernel kills the process once it touches the pages. */
#include "report/rules/rule.h"

typedef struct {
    mt_tally tally;
    mt_overcommit worst;
} site_state;

static void observe(mt_check *check, const mt_step *step)
{
    const mt_overcommit *event = &step->event.overcommit;
    site_state *site = mt_check_site(check, mt_process_place(check->process, event->stack, 0));
    site->tally.count++;
    if (event->live_bytes >= site->worst.live_bytes)
        site->worst = *event;
}

static void judge(mt_check *check, void *site_state_pointer)
{
    site_state *site = site_state_pointer;
    const mt_overcommit *worst = &site->worst;
    bool by_cgroup =
        worst->cgroup_bytes && (!worst->ram_bytes || worst->cgroup_bytes < worst->ram_bytes);
    mt_finding *finding = mt_check_report(check, &site->tally);
    finding->is_a_hazard = true;
    finding->evidence =
        mt_format("Allocating %s brought live managed memory to %s, but %s %s (swap: %s",
                  mt_bytes_text(worst->bytes).text, mt_bytes_text(worst->live_bytes).text,
                  by_cgroup ? "the cgroup allows" : "the host's RAM is",
                  mt_bytes_text(by_cgroup ? worst->cgroup_bytes : worst->ram_bytes).text,
                  worst->swap_bytes ? mt_bytes_text(worst->swap_bytes).text : "none");
    if (worst->device_bytes)
        mt_append(&finding->evidence, "; the card: %s", mt_bytes_text(worst->device_bytes).text);
    mt_append(&finding->evidence,
              "). The call succeeds anyway; touching the pages can get the process killed.");
    mt_finding_offer(finding, (mt_offer){.advice = "allocate-less"});
}

const mt_rule mt_rule_managed_overcommit = {
    .name = "managed-overcommit",
    .needs = MT_NEEDS(MACHINE),
    .observes = MT_EVENTS(OVERCOMMIT),
    .site_bytes = sizeof(site_state),
    .observe = observe,
    .judge = judge,
};
