/* Works out the life of a line's pageable buffers, and which are worth pinning. Host ranges that
 * overlap or touch are one buffer, and lines that share a buffer share the cost of pinning it.
 *
 * The same address and size mean a buffer that is kept or refilled. Changing sizes at one
 * address, or fresh pages before each copy, mean one that is made anew. The stack tells a
 * model's weights, and shared memory a batch from DataLoader workers. For PyTorch and CuPy, the
 * price of pinning includes copying the data into a pinned block. */
#ifndef MEMTRACE_REPORT_RULES_BUFFERS_H
#define MEMTRACE_REPORT_RULES_BUFFERS_H

#include "report/rules/rule.h"

/* Zeroed at first. */
typedef struct {
    mt_map uses;
    uint64_t syncs;       /* the caller counts the program's waits for the GPU here */
    uint64_t in_calls_ns; /* and adds up the time of those and of its copies here */
} mt_buffers;

/* One line's part; zeroed at first. */
typedef struct mt_buffer_plan mt_buffer_plan;
struct mt_buffer_plan {
    mt_tally *tally;
    bool touching_are_apart; /* as a model's weights in one file are */
    /* Of its copies from an address that it had used before: */
    uint64_t repeats;
    uint64_t resized;   /* those of another size than the last */
    uint64_t unguarded; /* those with no wait for the GPU since the last */
    uint64_t untouched; /* those with too little time since the last to have worked on it */

    /* Filled by mt_buffers_plan. */
    uint64_t buffers;
    double all_gain_ns;
    double all_cost_ns;
    bool has_single_use; /* a buffer of the line's was copied only once */
    /* Of the buffers that gain more than they cost. */
    uint64_t pinned_buffers;
    uint64_t pinned_uses;
    uint64_t pinned_bytes;
    double pinned_cost_ns;
    mt_buffer_plan *sharer; /* the first line that copies one of them too; NULL if this is it */
    uint64_t last_buffer;
};

/* What it costs to pin one buffer of a line's. */
typedef double mt_pin_price(const mt_check *check, const mt_buffer_plan *plan, uint64_t bytes);

/* A clock that stops during the program's calls. Threads that wait side by side can turn it back.
 */
uint64_t mt_buffers_outside_ns(const mt_buffers *buffers, const mt_call *call);

/* Whether the host has had `work_ns` outside CUDA since this line last copied the buffer. */
bool mt_buffers_had_time(const mt_buffers *buffers, const mt_buffer_plan *plan, const mt_call *copy,
                         double work_ns);

/* `gain_ns` is what this copy would gain from pinned memory, and `usual_gain_ns` what the
 * reference's copy of its size does; NAN if not known. */
void mt_buffers_add(mt_buffers *buffers, mt_buffer_plan *plan, const mt_call *copy, double gain_ns,
                    double usual_gain_ns);
void mt_buffers_plan(mt_buffers *buffers, const mt_check *check, mt_pin_price *price);
bool mt_buffers_pinned(const mt_buffers *buffers, const mt_buffer_plan *plan, const mt_call *copy);
void mt_buffers_release(mt_buffers *buffers);

#endif
