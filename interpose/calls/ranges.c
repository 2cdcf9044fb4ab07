#include "interpose/calls/ranges.h"

#include "interpose/attributes.h"
#include "interpose/cache.h"
#include "interpose/trace_state.h"

#include <pthread.h>
#include <sched.h>
#include <stdlib.h>

/* A treap: a search tree by address, in which each node outranks those below it. Ranks are hashes,
 * so the tree is shallow in whatever order the addresses come.
 *
 * `version` is odd during a change, and readers retry if it moves. Nodes are reused but never
 * freed, so a reader that meets a change still reads nodes. */
typedef struct mt_range_node {
    uint64_t address;
    struct mt_range_node *lower;
    struct mt_range_node *higher; /* also links the unused nodes */
    uint64_t bytes;
    uint64_t kind;
    uint64_t device;
    uint64_t rank;
} node;

static mt_ranges_part *const self = &mt_this_trace.ranges;

#define LOAD(place) __atomic_load_n(&(place), __ATOMIC_ACQUIRE)
#define STORE(place, value) __atomic_store_n(&(place), value, __ATOMIC_RELEASE)

/* The last range that starts at or below the address. Gives up once the version has moved on, since
 * the links may then form a ring. */
static node *at_or_below(uint64_t address, uint64_t version)
{
    node *found = NULL;
    for (node *at = LOAD(self->root); at && LOAD(self->version) == version;) {
        bool is_below = LOAD(at->address) <= address;
        found = is_below ? at : found;
        at = is_below ? LOAD(at->higher) : LOAD(at->lower);
    }
    return found;
}

static void begin_change(void)
{
    pthread_mutex_lock(&self->lock);
    STORE(self->version, self->version + 1);
}

static void end_change(void)
{
    STORE(self->version, self->version + 1);
    pthread_mutex_unlock(&self->lock);
}

/* The link that leads to the node, or that should. */
static node **place_of(const node *wanted)
{
    node **link = &self->root;
    while (*link && *link != wanted && (*link)->rank >= wanted->rank)
        link = wanted->address < (*link)->address ? &(*link)->lower : &(*link)->higher;
    return link;
}

/* Splits the subtree that it displaces into its own two. */
static void insert(node *added)
{
    node **link = place_of(added);
    node **lower = &added->lower;
    node **higher = &added->higher;
    for (node *at = *link; at;) {
        if (at->address < added->address) {
            STORE(*lower, at);
            lower = &at->higher;
            at = at->higher;
        } else {
            STORE(*higher, at);
            higher = &at->lower;
            at = at->lower;
        }
    }
    STORE(*lower, NULL);
    STORE(*higher, NULL);
    STORE(*link, added);
    STORE(self->live_bytes[added->kind], self->live_bytes[added->kind] + added->bytes);
}

/* Merges its two subtrees in its place. */
static void erase(node *gone)
{
    node **link = place_of(gone);
    node *lower = gone->lower;
    node *higher = gone->higher;
    while (lower && higher) {
        if (lower->rank >= higher->rank) {
            STORE(*link, lower);
            link = &lower->higher;
            lower = lower->higher;
        } else {
            STORE(*link, higher);
            link = &higher->lower;
            higher = higher->lower;
        }
    }
    STORE(*link, lower ? lower : higher);
    STORE(self->live_bytes[gone->kind], self->live_bytes[gone->kind] - gone->bytes);
    STORE(gone->higher, self->unused);
    self->unused = gone;
}

MT_RARE void mt_ranges_add(mt_range range)
{
    if (!range.bytes)
        return;
    begin_change();
    /* A range in the way was freed by a call that was not seen. */
    for (node *old = NULL; (old = at_or_below(range.address + range.bytes - 1, self->version)) &&
                           old->address + old->bytes > range.address;)
        erase(old);
    node *added = self->unused;
    if (added)
        self->unused = added->higher;
    else
        added = calloc(1, sizeof *added);
    if (added) {
        STORE(added->address, range.address);
        STORE(added->bytes, range.bytes);
        STORE(added->kind, range.kind);
        STORE(added->device, range.device);
        added->rank = mt_cache_key(range.address, 0);
        insert(added);
    }
    end_change();
}

void mt_ranges_remove(uint64_t address)
{
    begin_change();
    node *found = at_or_below(address, self->version);
    if (found && found->address == address)
        erase(found);
    end_change();
}

MT_RARE void mt_ranges_remove_device(uint64_t device)
{
    begin_change();
    for (node *at = at_or_below(UINT64_MAX, self->version); at;) {
        node *next = at->address ? at_or_below(at->address - 1, self->version) : NULL;
        if (at->device == device)
            erase(at);
        at = next;
    }
    end_change();
}

bool mt_ranges_find(uint64_t address, mt_range *range)
{
    for (;; sched_yield()) {
        uint64_t version = LOAD(self->version);
        if (version % 2)
            continue;
        const node *at = at_or_below(address, version);
        *range =
            at ? (mt_range){LOAD(at->address), LOAD(at->bytes), LOAD(at->kind), LOAD(at->device)}
               : (mt_range){0};
        if (LOAD(self->version) == version)
            return address - range->address < range->bytes;
    }
}

uint64_t mt_ranges_live_bytes(mt_kind kind)
{
    return LOAD(self->live_bytes[kind]);
}
