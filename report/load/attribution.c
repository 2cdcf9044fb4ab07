#include "report/load/attribution.h"

#include <stdlib.h>

enum {
    MAX_USES_OF_ADDRESS = 4
};

/* Steps come in order of start. So allocations that waited for other threads' frees, and then got
 * the same address in turn, come before those frees. They form a list, the newest first. */
typedef struct allocation {
    struct allocation *earlier;
    const mt_place *place;
    uint64_t bytes;
    uint64_t kind;
    uint64_t returned_ns;
} allocation;

typedef struct {
    const mt_place *place; /* NULL until a call has had the stack */
    bool is_via_framework;
    bool has_origin;
    size_t origin;
} known_stack;

struct mt_attribution {
    mt_process *process;
    void (*claim_sites)(void *context);
    void *context;
    mt_map stacks; /* id -> known_stack */
    uint64_t last_id;
    const known_stack *last_stack; /* of a call */
    mt_map allocations;            /* address -> those not yet freed */
};

mt_attribution *mt_attribution_new(mt_process *process, void (*claim_sites)(void *context),
                                   void *context)
{
    mt_attribution *attribution = mt_allocate(sizeof *attribution);
    attribution->process = process;
    attribution->claim_sites = claim_sites;
    attribution->context = context;
    return attribution;
}

static void free_allocations(void *newest)
{
    for (allocation *each = newest, *earlier = NULL; each; each = earlier) {
        earlier = each->earlier;
        free(each);
    }
}

void mt_attribution_free(mt_attribution *attribution)
{
    mt_map_clear(&attribution->stacks, free);
    mt_map_clear(&attribution->allocations, free_allocations);
    free(attribution);
}

static MT_RARE const known_stack *add_stack(mt_attribution *attribution, const mt_call *call)
{
    attribution->claim_sites(attribution->context);
    known_stack *stack = mt_map_obtain(&attribution->stacks, call->stack, sizeof *stack);
    stack->place = mt_process_place(attribution->process, call->stack, call->api);
    stack->is_via_framework = stack->place->site->framework != MT_VIA_CUDA;
    return stack;
}

static const known_stack *stack_of(mt_attribution *attribution, const mt_call *call)
{
    if (!attribution->last_stack || attribution->last_id != call->stack) {
        const known_stack *stack = mt_map_get(&attribution->stacks, call->stack);
        attribution->last_stack = stack && stack->place ? stack : add_stack(attribution, call);
        attribution->last_id = call->stack;
    }
    return attribution->last_stack;
}

/* An imported allocation may have no address, but shares a handle with its free. */
static uint64_t address_of(const mt_call *call)
{
    return call->dst ? call->dst : call->handle;
}

static MT_RARE void add_allocation(mt_attribution *attribution, const mt_step *step)
{
    const mt_call *call = &step->event.call;
    allocation *newest = mt_map_get(&attribution->allocations, address_of(call));
    size_t count = 0;
    for (const allocation *each = newest; each; each = each->earlier)
        count++;
    /* There are that many only where frees are missing, and then the newest gives way. */
    bool is_full = newest && count == MAX_USES_OF_ADDRESS;
    allocation *added = is_full ? newest : mt_allocate(sizeof *added);
    *added = (allocation){is_full ? newest->earlier : newest, step->place, call->bytes,
                          call->dst_kind, MT_END_NS(call)};
    mt_map_put(&attribution->allocations, address_of(call), added);
}

/* Of those that had returned by then, the last; the oldest if none had. */
static const allocation *owner_at(const allocation *newest, uint64_t at_ns)
{
    const allocation *owner = NULL;
    const allocation *oldest = newest;
    for (const allocation *each = newest; each; oldest = each, each = each->earlier) {
        if (each->returned_ns <= at_ns && (!owner || each->returned_ns > owner->returned_ns))
            owner = each;
    }
    return owner ? owner : oldest;
}

/* Returns the list without those that had returned by then. */
static allocation *forget_returned(allocation *newest, uint64_t by_ns)
{
    for (allocation **link = &newest; *link;) {
        allocation *each = *link;
        if (each->returned_ns > by_ns) {
            link = &each->earlier;
        } else {
            *link = each->earlier;
            free(each);
        }
    }
    return newest;
}

static MT_RARE void end_allocation(mt_attribution *attribution, mt_step *step)
{
    mt_call *call = &step->event.call;
    allocation *newest = mt_map_remove(&attribution->allocations, address_of(call));
    if (!newest)
        return;
    const allocation *freed = owner_at(newest, call->start_ns);
    step->owner = freed->place;
    call->bytes = freed->bytes;
    call->dst_kind = freed->kind;
    newest = forget_returned(newest, freed->returned_ns);
    if (newest)
        mt_map_put(&attribution->allocations, address_of(call), newest);
}

static void place_call(mt_attribution *attribution, mt_step *step)
{
    const mt_call *call = &step->event.call;
    const known_stack *stack = stack_of(attribution, call);
    step->place = step->owner = stack->place;
    step->is_via_framework = stack->is_via_framework;
    if (call->call_class == MT_CALL_ALLOC && call->result == 0)
        add_allocation(attribution, step);
    else if (call->call_class == MT_CALL_FREE && call->result == 0)
        end_allocation(attribution, step);
}

static MT_RARE void take_sample(mt_attribution *attribution, mt_step *step)
{
    const mt_process *process = attribution->process;
    const mt_sample *sample = &step->event.sample;
    known_stack *stack = mt_map_obtain(&attribution->stacks, sample->stack, sizeof *stack);
    if (!stack->has_origin) {
        attribution->claim_sites(attribution->context);
        stack->origin = mt_sites_origin(process->sites, process->trace, sample->stack, 0);
        stack->has_origin = true;
    }
    step->sampled_origin = stack->origin;
}

void mt_attribution_step(mt_attribution *attribution, mt_step *step)
{
    mt_step *call = step->event.type == MT_EVENT_CALL ? step : step->call;
    if (call && !call->place)
        place_call(attribution, call);
    if (step->event.type == MT_EVENT_SAMPLE)
        take_sample(attribution, step);
}
