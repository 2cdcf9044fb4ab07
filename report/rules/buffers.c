#include "report/rules/buffers.h"

#include <math.h>
#include <stdlib.h>

/* Past this many distinct ranges, new ones count as buffers that are not worth pinning. */
enum {
    MAX_USES = 1 << 18
};

/* The copies of one site from one address. */
typedef struct {
    mt_buffer_plan *plan;
    uint64_t address;
    uint64_t end;
    uint64_t count;
    uint64_t last_bytes;
    uint64_t last_syncs;
    uint64_t last_outside_ns;
    double gain_ns;
    double usual_gain_ns;
    bool pinned;
} use;

static uint64_t key_of(const mt_buffer_plan *plan, const mt_call *copy)
{
    return mt_key((uintptr_t)plan, mt_host_address(copy));
}

uint64_t mt_buffers_outside_ns(const mt_buffers *buffers, const mt_call *call)
{
    return call->start_ns - buffers->in_calls_ns;
}

bool mt_buffers_had_time(const mt_buffers *buffers, const mt_buffer_plan *plan, const mt_call *copy,
                         double work_ns)
{
    const use *range = mt_map_get(&buffers->uses, key_of(plan, copy));
    /* If the clock was turned back, the difference wraps round to a long time. */
    return !range ||
           (double)(mt_buffers_outside_ns(buffers, copy) - range->last_outside_ns) >= work_ns;
}

void mt_buffers_add(mt_buffers *buffers, mt_buffer_plan *plan, const mt_call *copy, double gain_ns,
                    double usual_gain_ns)
{
    plan->all_gain_ns += gain_ns;
    if (buffers->uses.count >= MAX_USES && !mt_map_get(&buffers->uses, key_of(plan, copy)))
        return;
    use *range = mt_map_obtain(&buffers->uses, key_of(plan, copy), sizeof *range);
    uint64_t span_bytes = copy->row_bytes && copy->pitch_bytes > copy->row_bytes
                              ? copy->bytes / copy->row_bytes * copy->pitch_bytes
                              : copy->bytes;
    if (range->count) {
        plan->repeats++;
        plan->resized += range->last_bytes != copy->bytes;
        plan->unguarded += range->last_syncs == buffers->syncs;
    }
    range->last_bytes = copy->bytes;
    range->last_syncs = buffers->syncs;
    range->last_outside_ns = mt_buffers_outside_ns(buffers, copy);
    range->plan = plan;
    range->address = mt_host_address(copy);
    range->end = MT_MAX(range->end, range->address + span_bytes);
    range->count++;
    range->gain_ns += gain_ns;
    range->usual_gain_ns += fmin(gain_ns, usual_gain_ns);
}

static int compare_uses(const void *left, const void *right)
{
    const use *a = *(const use *const *)left;
    const use *b = *(const use *const *)right;
    if (a->address != b->address)
        return a->address > b->address ? 1 : -1;
    /* The first use sets a buffer's price, so ties must keep one order from run to run. */
    size_t a_index = a->plan->tally->place->index;
    size_t b_index = b->plan->tally->place->index;
    return (a_index > b_index) - (a_index < b_index);
}

/* A buffer's cost is shared in proportion to the gains. A use that gains nothing, or loses, counts
 * as gaining a nanosecond, so that no share is negative or undefined. */
static double weight_of(const use *range)
{
    return fmax(range->gain_ns, 1);
}

static void plan_buffer(use **uses, size_t count, uint64_t number, uint64_t bytes, double cost_ns)
{
    mt_buffer_plan *first = uses[0]->plan;
    double gain_ns = 0;
    double usual_gain_ns = 0;
    double weight_sum = 0;
    bool reused = false;
    for (size_t i = 0; i < count; i++) {
        if (uses[i]->plan->tally->place->index < first->tally->place->index)
            first = uses[i]->plan;
        gain_ns += uses[i]->gain_ns;
        usual_gain_ns += uses[i]->usual_gain_ns;
        weight_sum += weight_of(uses[i]);
        reused = reused || uses[i]->count > 1 || (i > 0 && uses[i]->address < uses[i - 1]->end);
    }
    for (size_t i = 0; i < count; i++) {
        use *range = uses[i];
        mt_buffer_plan *plan = range->plan;
        bool is_new = plan->last_buffer != number;
        double share_ns = cost_ns * weight_of(range) / weight_sum;
        plan->last_buffer = number;
        plan->buffers += is_new;
        plan->all_cost_ns += share_ns;
        plan->has_single_use |= !reused;
        range->pinned = reused ? gain_ns > cost_ns : usual_gain_ns > MT_SINGLE_USE_MARGIN * cost_ns;
        if (range->pinned) {
            plan->sharer = plan->sharer || plan == first ? plan->sharer : first;
            plan->pinned_buffers += is_new && plan == first;
            plan->pinned_bytes += is_new && plan == first ? bytes : 0;
            plan->pinned_uses += range->count;
            plan->pinned_cost_ns += share_ns;
        }
    }
}

void mt_buffers_plan(mt_buffers *buffers, const mt_check *check, mt_pin_price *price)
{
    size_t count = buffers->uses.count;
    use **uses = mt_allocate(count * sizeof(use *));
    size_t cursor = 0;
    for (size_t i = 0; i < count; i++)
        uses[i] = mt_map_next(&buffers->uses, &cursor);
    qsort(uses, count, sizeof(use *), compare_uses);
    for (size_t first = 0, next = 0; first < count; first = next) {
        uint64_t end = uses[first]->end;
        bool are_apart = uses[first]->plan->touching_are_apart;
        for (next = first + 1; next < count && uses[next]->address + are_apart <= end; next++)
            end = MT_MAX(end, uses[next]->end);
        uint64_t bytes = end - uses[first]->address;
        plan_buffer(uses + first, next - first, first + 1, bytes,
                    price(check, uses[first]->plan, bytes));
    }
    free(uses);
}

bool mt_buffers_pinned(const mt_buffers *buffers, const mt_buffer_plan *plan, const mt_call *copy)
{
    const use *range = mt_map_get(&buffers->uses, key_of(plan, copy));
    return range && range->pinned;
}

void mt_buffers_release(mt_buffers *buffers)
{
    mt_map_clear(&buffers->uses, free);
}
