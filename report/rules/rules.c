#include "report/rules/rule.h"

#define RULES(X)                                                                                   \
    X(managed_overcommit)                                                                          \
    X(managed_eviction)                                                                            \
    X(managed_ping_pong)                                                                           \
    X(managed_faults)                                                                              \
    X(zero_copy)                                                                                   \
    X(round_trip)                                                                                  \
    X(duplicate)                                                                                   \
    X(host_staging)                                                                                \
    X(cold_pages)                                                                                  \
    X(narrow_rows)                                                                                 \
    X(pin_churn)                                                                                   \
    X(alloc_churn)                                                                                 \
    X(small_copies)                                                                                \
    X(staged_peer)                                                                                 \
    X(pageable)                                                                                    \
    X(pageable_graph)                                                                              \
    X(pageable_batch)                                                                              \
    X(slow_link)                                                                                   \
    X(blocking_chain)                                                                              \
    X(hidden_sync)                                                                                 \
    X(copy_queue)                                                                                  \
    X(lazy_load)                                                                                   \
    X(no_overlap)

#define DECLARE(name) extern const mt_rule mt_rule_##name;
RULES(DECLARE)

#define ROW(name) &mt_rule_##name,
const mt_rule *const mt_rules[] = {RULES(ROW)};
const size_t mt_rule_count = sizeof mt_rules / sizeof(const mt_rule *);
