#include "report/analysis/paging.h"

#include "report/analysis/heap.h"
#include "report/policy.h"

#include <stdlib.h>
#include <string.h>

/* The counters start and stop a moment inside an allocation's life. */
#define MAX_BLIND_SHARE 0.1

struct mt_paging_study {
    mt_process *process;
    mt_heap *heap; /* NULL once concluded */
    mt_stalls *stalls;
    mt_pages pages;
    mt_sampling sampling;
    uint64_t reason;
    bool is_active;
    mt_map by_place;
    mt_managed *stray_owner;
    MT_ARRAY(mt_managed *) sites;
    const mt_step *step; /* the migration that is being divided */
};

static mt_managed *site_at(mt_paging_study *study, const mt_place *place)
{
    mt_managed *site = mt_map_obtain(&study->by_place, place->index, sizeof *site);
    if (!site->place)
        *MT_PUSH(&study->sites) = site;
    site->place = place;
    return site;
}

static void opened(void *context, mt_block *block)
{
    mt_paging_study *study = context;
    const mt_allocation *call = &block->call;
    mt_managed *site = site_at(study, block->place);
    mt_region *region = block->user = mt_pages_add(&study->pages, site, call->dst, call->bytes);
    region->is_first = site->allocations == 0;
    site->is_variable = call->flags & MT_FLAG_SYMBOL;
    site->allocates_unseen |= !region->is_first && study->sampling.span == MT_SPAN_SKIPPED;
    if (!block->is_in_total) {
        site->allocations++;
        site->bytes += call->bytes;
    }
    mt_sampled_hold(&site->sampled, &study->sampling, MT_END_NS(call));
}

static void closed(void *context, mt_block *block, mt_fate fate, uint64_t end_ns)
{
    (void)fate;
    mt_paging_study *study = context;
    mt_region *region = block->user;
    mt_sampled_release(&region->owner->sampled, &study->sampling, end_ns);
    mt_pages_free_at(&study->pages, region, end_ns);
}

static void settled(void *context, const mt_stall *stall, mt_stall_fate fate)
{
    mt_paging_study *study = context;
    mt_managed *site = stall->owner;
    *(stall->on_gpu ? &site->stalls[stall->kind].gpu_ns : &site->stalls[stall->kind].cpu_ns) +=
        stall->untraced_ns;
    site->stalls[stall->kind].prefetch_ns += stall->prefetch_ns;
    site->listed_ns += fate == MT_STALL_LISTED ? stall->untraced_ns : 0;
    /* A short sample often misses the launch of the kernel that it sees faulting. */
    bool is_like_the_listed =
        fate == MT_STALL_OVERFLOWED || (fate == MT_STALL_UNPLACED && study->sampling.has_skipped);
    site->unlisted_ns += is_like_the_listed ? stall->untraced_ns : 0;
    mt_sampling_discount(&study->sampling, stall->tracer_ns);
}

mt_paging_study *mt_paging_new(mt_process *process)
{
    mt_paging_study *study = mt_allocate(sizeof *study);
    study->process = process;
    study->heap = mt_heap_new(process, (mt_heap_listener){study, opened, closed});
    study->stalls = mt_stalls_new(process, study, settled);
    return study;
}

/* Events in no known allocation go to the place that has no stack. */
static mt_managed *owner_of(mt_paging_study *study, mt_region *region)
{
    if (region->owner)
        return region->owner;
    region->owner = site_at(study, mt_process_place(study->process, 0, 0));
    if (!study->stray_owner)
        mt_sampled_hold(&region->owner->sampled, &study->sampling, study->step->event.start_ns);
    return study->stray_owner = region->owner;
}

static mt_stall_kind why_absent(mt_region *region, const mt_paging *event, uint64_t address)
{
    const mt_page *page = mt_region_page(region, address);
    if (event->kind == MT_PAGING_CPU_FAULT || event->kind == MT_PAGING_D2H)
        return MT_STALL_RETURN;
    if (page->evicted)
        return MT_STALL_EVICTED;
    return page->left_gpu || event->kind == MT_PAGING_D2D ? MT_STALL_RETURN : MT_STALL_ARRIVAL;
}

static void weigh(const mt_paging_study *study, const mt_region *region, mt_stall_kind kind,
                  uint64_t bytes)
{
    /* One allocation arrives once, even if that happens to fall into a sample. */
    bool once = region->is_first && kind == MT_STALL_ARRIVAL;
    region->owner->sampled.amounts[once ? MT_SPAN_OPENING : study->sampling.span] += (double)bytes;
}

static void count_line(mt_paging_study *study, mt_managed *site, uint64_t stack, bool repeats)
{
    const mt_process *process = study->process;
    const mt_site *line = mt_sites_of_instruction(process->sites, process->trace, stack);
    mt_toucher *toucher = mt_map_obtain(&site->touchers, mt_key(1, line->index), sizeof *toucher);
    if (!toucher->name) {
        *toucher = (mt_toucher){.line = line, .name = line->label};
        *MT_PUSH(&site->lines) = toucher;
    }
    toucher->faults++;
    toucher->repeats += repeats;
}

static void count_kernels(mt_paging_study *study, mt_managed *site, const mt_paging *fault,
                          bool repeats)
{
    const mt_suspect *op = NULL;
    size_t count = 0;
    for (size_t i = 0; (op = mt_stalls_running(study->stalls, i)); i++)
        count += op->kernel && op->device == fault->device;
    for (size_t i = 0; (op = mt_stalls_running(study->stalls, i)); i++) {
        if (!op->kernel || op->device != fault->device)
            continue;
        mt_toucher *toucher =
            mt_map_obtain(&site->touchers, mt_key(2, op->kernel), sizeof *toucher);
        if (!toucher->name) {
            toucher->name = mt_sites_name(study->process->sites, study->process->trace, op->kernel);
            *MT_PUSH(&site->kernels) = toucher;
        }
        toucher->faults += fault->count;
        toucher->repeats += repeats ? fault->count : 0;
        toucher->unsure += count > 1 ? fault->count : 0;
    }
}

static void take_fault(mt_paging_study *study, mt_region *region, const mt_paging *fault)
{
    mt_managed *site = owner_of(study, region);
    mt_stall_kind kind = why_absent(region, fault, fault->address);
    uint64_t count = fault->kind == MT_PAGING_GPU_FAULT ? fault->count : 1;
    site->counts[fault->kind] += count;
    if (fault->kind == MT_PAGING_GPU_FAULT) {
        region->used_by_gpu = true;
        count_kernels(study, site, fault, kind != MT_STALL_ARRIVAL);
    } else {
        count_line(study, site, fault->stack, region->used_by_gpu);
    }
    /* Until the GPU has used it, a CPU fault is the first touch that any fresh memory needs. */
    weigh(study, region, region->used_by_gpu ? kind : MT_STALL_ARRIVAL, MT_FAULT_WEIGHT_BYTES);
    if (region->used_by_gpu) {
        site->stalls[kind].faults += count;
        mt_stalls_add(study->stalls, fault, region, kind, fault->address, 0);
    }
}

static void take_piece(void *context, mt_region *region, uint64_t address, uint64_t bytes)
{
    mt_paging_study *study = context;
    const mt_paging *move = &study->step->event.paging;
    mt_stall_kind kind = why_absent(region, move, address);
    mt_page most = mt_region_move(region, move, address, bytes);
    if (!study->step->selected)
        return;
    mt_managed *site = owner_of(study, region);
    site->counts[move->kind]++;
    site->moved_bytes[move->kind - MT_PAGING_H2D][move->cause] += bytes;
    site->refetched_bytes += kind == MT_STALL_EVICTED ? bytes : 0;
    site->most_moves = MT_MAX(site->most_moves, most.moves);
    site->most_turns = MT_MAX(site->most_turns, most.turns);
    weigh(study, region, kind, bytes);
    if (mt_moved_on_demand(move))
        mt_stalls_add(study->stalls, move, region, kind, address, bytes);
}

static void take_event(mt_paging_study *study, const mt_step *step)
{
    const mt_paging *event = &step->event.paging;
    study->step = step;
    if (event->kind >= MT_PAGING_H2D && event->kind <= MT_PAGING_D2D) {
        mt_pages_divide(&study->pages, event->address, event->bytes, take_piece, study);
    } else if (step->selected) {
        mt_region *region = mt_pages_find(&study->pages, event->address);
        if (event->kind == MT_PAGING_CPU_FAULT || event->kind == MT_PAGING_GPU_FAULT)
            take_fault(study, region, event);
        else
            owner_of(study, region)->counts[event->kind]++;
        if (event->kind == MT_PAGING_THROTTLING)
            mt_stalls_throttle(study->stalls, event);
    }
}

static void take_total(mt_paging_study *study, const mt_total *total)
{
    if (total->call_class != MT_CALL_ALLOC || total->dst_kind != MT_KIND_MANAGED)
        return;
    mt_managed *site = site_at(study, mt_process_place(study->process, total->stack, total->api));
    site->allocations += total->count;
    site->bytes += total->bytes;
    site->removed_bytes += total->bytes;
}

bool mt_paging_is_active(const mt_paging_study *study)
{
    return study->is_active;
}

void mt_paging_step(mt_paging_study *study, const mt_step *step)
{
    const mt_event *event = &step->event;
    bool allocates = event->type == MT_EVENT_CALL && event->call.call_class == MT_CALL_ALLOC;
    bool is_managed = allocates && event->call.dst_kind == MT_KIND_MANAGED;
    study->is_active |= is_managed || event->type == MT_EVENT_PAGING;
    if (study->is_active) {
        mt_stalls_step(study->stalls, step);
        mt_pages_expire(&study->pages, event->start_ns);
    }
    if ((study->is_active && (is_managed || !allocates)) || event->type == MT_EVENT_COVERAGE)
        mt_heap_step(study->heap, step);
    if (event->type == MT_EVENT_PAGING) {
        take_event(study, step);
    } else if (event->type == MT_EVENT_TOTAL) {
        take_total(study, &event->total);
    } else if (event->type == MT_EVENT_COVERAGE) {
        const mt_coverage *change = &event->coverage;
        mt_sampling_follow(&study->sampling, change, MT_SEES_PAGING);
        bool says_why = change->reason && change->cause != MT_COVERAGE_SAMPLING;
        if (says_why && (change->wanted & MT_SEES_PAGING ||
                         (!study->reason && change->wanted & MT_SEES_CALLBACKS)))
            study->reason = change->reason;
    }
}

static int compare_touchers(const void *left, const void *right)
{
    const mt_toucher *a = *(mt_toucher *const *)left;
    const mt_toucher *b = *(mt_toucher *const *)right;
    return a->faults != b->faults ? (a->faults < b->faults ? 1 : -1) : strcmp(a->name, b->name);
}

static void conclude_site(mt_managed *site)
{
    const double *life_ns = site->sampled.life.ns;
    double watched_ns = life_ns[MT_SPAN_OPENING] + life_ns[MT_SPAN_SAMPLE];
    site->is_stray = site->allocations == 0;
    site->is_known = watched_ns > 0;
    for (int kind = 0; kind < MT_PAGING_COUNT; kind++)
        site->is_known |= site->counts[kind] > 0;
    site->is_sampled = life_ns[MT_SPAN_SKIPPED] > 0 || site->removed_bytes;
    site->is_partial =
        life_ns[MT_SPAN_BLIND] > MAX_BLIND_SHARE * (watched_ns + life_ns[MT_SPAN_SKIPPED]);
    site->is_ping_pong = site->most_turns >= MT_MIN_PING_PONG_TURNS;
    site->scale = mt_sampled_scale(&site->sampled, site->is_ping_pong || site->allocates_unseen);
    if (site->removed_bytes < site->bytes)
        site->scale =
            MT_MAX(site->scale, (double)site->bytes / (double)(site->bytes - site->removed_bytes));
    site->replay_scale =
        site->scale * (site->listed_ns > 0 ? 1 + site->unlisted_ns / site->listed_ns : 1);
    if (site->lines.count)
        qsort(site->lines.items, site->lines.count, sizeof(mt_toucher *), compare_touchers);
    if (site->kernels.count)
        qsort(site->kernels.items, site->kernels.count, sizeof(mt_toucher *), compare_touchers);
}

void mt_paging_conclude(mt_paging_study *study)
{
    if (!study || !study->heap)
        return;
    mt_stalls_conclude(study->stalls, study->process->trace->last_ns);
    mt_heap_close(study->heap);
    study->heap = NULL;
    mt_pages_release(&study->pages);
    if (study->stray_owner)
        mt_sampled_release(&study->stray_owner->sampled, &study->sampling,
                           study->process->trace->last_ns);
    for (size_t i = 0; i < study->sites.count; i++)
        conclude_site(study->sites.items[i]);
}

void mt_paging_free(mt_paging_study *study)
{
    mt_paging_conclude(study);
    for (size_t i = 0; i < study->sites.count; i++) {
        mt_managed *site = study->sites.items[i];
        mt_map_clear(&site->touchers, free);
        free(site->lines.items);
        free(site->kernels.items);
    }
    mt_map_clear(&study->by_place, free);
    mt_stalls_free(study->stalls);
    free(study->sites.items);
    free(study);
}

const mt_managed *mt_paging_site(const mt_paging_study *study, size_t index)
{
    return study && index < study->sites.count ? study->sites.items[index] : NULL;
}

const mt_place *mt_paging_place_at(mt_paging_study *study, uint64_t address)
{
    const mt_managed *owner = study ? mt_pages_find(&study->pages, address)->owner : NULL;
    return owner && !owner->is_stray ? owner->place : NULL;
}

const char *mt_paging_reason(const mt_paging_study *study)
{
    return study ? mt_trace_string(study->process->trace, study->reason) : "";
}

const mt_stall *mt_paging_all_stalls(const mt_paging_study *study, size_t *count)
{
    *count = 0;
    return study ? mt_stalls_all(study->stalls, count) : NULL;
}

const mt_stall *mt_paging_stalls(const mt_paging_study *study, const mt_step *call, size_t *count)
{
    *count = 0;
    return study && study->is_active ? mt_stalls_of(study->stalls, call->ordinal, count) : NULL;
}

uint64_t mt_managed_moved_bytes(const mt_managed *site, mt_way way)
{
    uint64_t bytes = 0;
    for (int cause = 0; cause < MT_MOVED_COUNT; cause++)
        bytes += site->moved_bytes[way][cause];
    return bytes;
}
