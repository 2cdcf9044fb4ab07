/* Every threshold that decides what a report says: how the trace is read where it is ambiguous,
 * when a rule applies, and what is worth showing. None of them describes a machine; those figures
 * come from the reference (report/reference/machine.h). Limits on memory stand beside the tables
 * that they limit. */
#ifndef MEMTRACE_REPORT_POLICY_H
#define MEMTRACE_REPORT_POLICY_H

/* ---- What is worth showing. Shares are of the time in which the process used CUDA. ---- */

/* A firm saving has to reach this share, and to be more than the noise of a single call. */
#define MT_MIN_SHARE 0.004
#define MT_MIN_SAVING_NS 50000.0
/* A bound is less sure, so it has to promise more; half as much if its fix needs no rebuild. */
#define MT_MIN_BOUND_SHARE 0.02
/* Some faults are how managed memory is meant to work. Below this share, they are harmless. */
#define MT_HARMLESS_FAULTS_SHARE 0.02
/* From this many lines on that have one fix, and each take under this share, they are one
 * finding. */
#define MT_MIN_TINY_LINES 4
#define MT_TINY_SHARE 0.02
/* Beyond this many findings the smallest count as tiny too, which bounds the work of replaying. */
#define MT_MAX_SEPARATE_FINDINGS 48
/* A finding is left out if it adds less than this share of its saving to a larger one at its line.
 */
#define MT_MIN_ADDED_SHARE 0.25
/* Lines are one finding if their fixes gain this many times as much together as one by one. */
#define MT_JOINT_GAIN_FACTOR 1.33
/* Such a line is left out again if the others gain all but this share without it. */
#define MT_NEEDLESS_SHARE 0.05
/* From this share on, a cost that no finding accounts for is explained by its lines. */
#define MT_LARGE_COST_SHARE 0.1
/* Costs are those of the untraced run, so from this share on the tracer's part is named. */
#define MT_NOTABLE_TRACER_SHARE 0.33
/* Below this share of the run, the verdict measures against the time with CUDA, and names it. */
#define MT_MOSTLY_ACTIVE_SHARE 0.9
/* A rank is called slow if moving memory costs it this much more than the others' mean. */
#define MT_SLOW_RANK_FACTOR 1.25
/* A line that waited less than this in all misleads nobody. */
#define MT_MIN_LISTED_WAIT_NS 200000.0
/* Without samples, the verdict is qualified if a framework's work for its copies may be this. */
#define MT_UNSEEN_HOST_SHARE 0.05

/* ---- Reading the trace ---- */

/* The GPU's and the host's clocks may be this far apart. */
#define MT_CLOCK_SKEW_NS 20000.0
/* An operation that could have started this much sooner was held up by something unseen. */
#define MT_MAX_LATENCY_NS 250000.0
/* Queueing work takes some microseconds. A call that is this much slower was waiting. */
#define MT_MAX_ISSUE_NS 50000.0
/* A call that returns this soon after another thread's was waiting for that one's lock. */
#define MT_LOCK_HANDOVER_NS 100000.0
/* A slow launch this soon after another thread held the lock was held up by it once more. */
#define MT_LOCK_RECENCY_NS 1e6
/* A synchronise this soon after an async copy, on its stream, only serves to complete it. */
#define MT_MAX_PAIR_PAUSE_NS 30000.0
/* A free that nothing else explains takes no more than this many times the reference. */
#define MT_MAX_FREE_FACTOR 2.0
/* Kernels that overlap for this share of their time leave each other room on the GPU. */
#define MT_CONCURRENT_SHARE 0.5
/* The tracer's cost per call varies with the depth of the stack and the state of CUPTI's buffers.
 * Up to this many times the reference's, a copy's excess is put down to the tracer; less where the
 * data has a time of its own that varies too. */
#define MT_MAX_TRACER_FACTOR 3.0
#define MT_MAX_TRACER_FACTOR_WITH_DATA 2.0
/* Work of the tracer's this long, such as a hash, drives the driver out of the CPU's caches. The
 * launch after it then takes several times as long as it would untraced. */
#define MT_CACHE_SWEEP_NS 100000
#define MT_MAX_TRACER_FACTOR_WHEN_COLD 10.0
/* The reference's CPU only reads managed pages. A loop that takes them back at every step usually
 * writes, which is this much slower. Only a pause past the second factor is sure to hold the
 * program's own work. */
#define MT_WRITE_FAULT_FACTOR 1.5
#define MT_MAX_WRITE_FAULT_FACTOR 2.0

/* ---- The steady state ---- */

/* Two steps this much alike open a run, and it goes on with steps this near its usual length. */
#define MT_OPENING_STEP_FACTOR 1.25
#define MT_EVEN_STEP_FACTOR 2.0
/* Steps with the same number of calls, if it is at least this, may differ this much in length. */
#define MT_MIN_TELLING_CALLS 16
#define MT_LIKE_STEP_FACTOR 20.0
/* A step that spends more of its time on loading code is warming up. */
#define MT_MAX_STEADY_LOAD_SHARE 0.05
/* A run bridges a pause if it has this many times as much even time on each side. After this many
 * uneven steps in a row, the program has changed its pace. */
#define MT_UNEVEN_PENALTY 3.0
#define MT_MAX_UNEVEN_STEPS 8
/* If its steps at another pace add this share of its length, a run is not how the loop runs. */
#define MT_MAX_OTHER_PACE_SHARE 0.25
/* Markers whose steps differ by less than this mark the same loop. */
#define MT_SAME_STEP_FACTOR 1.15
/* The stretch needs this share of the time with CUDA; if under half, also this of the kernels'. */
#define MT_MIN_STEADY_SHARE 0.05
#define MT_MIN_STEADY_KERNEL_SHARE 0.2
/* With this share of its calls in the stretch, a finding's saving is that of the steps. */
#define MT_NEARLY_ALL_STEADY_SHARE 0.9
/* A line's one-time cost is listed from this share on, if a person could notice it. */
#define MT_MIN_ONE_TIME_SHARE 0.02
#define MT_MIN_ONE_TIME_NS 1e7

/* ---- When a rule applies ---- */

/* Fewer repeats are set-up rather than a loop. */
#define MT_MIN_REPEATS 4

/* pageable. Without a reference, only copies this large are certain to matter. */
#define MT_MIN_UNCALIBRATED_BYTES (1 << 20)
/* The driver's one-time work in a line's first copy is taken to last up to this long. */
#define MT_MAX_SETUP_NS 1e6
/* After a staged upload, an interpreter spends this share of its time on getting back into the
 * CPU's cache. It is the median over four small PyTorch models, with uploads of 2 to 32 MiB. */
#define MT_REFILL_SHARE (1.0 / 3)

/* A line whose only fix is a remedy of libmemtrace-boost.so has to gain this share, since
 * `memtrace try` cannot tell less from noise. */
#define MT_MIN_ONLY_BOOST_SHARE 0.02
/* One copy is too little to go by: its time may hold the driver's set-up, and pinning varies with
 * the size of the buffer's pages. So a buffer that is used once has to win by this factor. */
#define MT_SINGLE_USE_MARGIN 3.0
/* An allocator hands a loop's short-lived buffers out at this many addresses or fewer. */
#define MT_MAX_RECYCLED_BUFFERS 3
/* A buffer is fresh if the thread took a fault for this share of its pages before the copy. */
#define MT_FRESH_PAGE_SHARE 0.5

/* cold-pages. Memory has to be touched once; from this many copies on, it is touched anew. */
#define MT_MIN_COLD_COPIES 3
/* A few faults do no harm unless a line's copies are this much slower than warm ones. */
#define MT_MIN_COLD_SLOWDOWN 1.3

/* blocking-chain. A longer pause between two copies holds work, which may touch their buffers. An
 * interpreter needs longer to get from one copy to the next. */
#define MT_NO_WORK_NS 10000.0
#define MT_NO_PYTHON_WORK_NS 100000.0

/* small-copies. Fewer cannot add up to a millisecond. */
#define MT_MIN_SMALL_COPIES 32
/* Shorter runs are a few values for each kernel rather than a loop of copies. */
#define MT_MIN_RUN_COPIES 4
/* A lone copy that waits longer than this shows a kernel's cost, which hidden-sync deals with. */
#define MT_SHORT_WAIT_NS 20000.0

/* hidden-sync. A larger copy waits because of its size; pageable and no-overlap deal with it. */
#define MT_MAX_SYNC_COPY_BYTES (1 << 20)
/* With less work than this before its next wait, the host was only waiting for the GPU. */
#define MT_MIN_HOST_WORK_NS 30000.0

/* host-staging. Repacking or converting takes at most this many times as long as a plain copy. */
#define MT_MAX_STAGING_FACTOR 4.0

/* copy-queue. The copy in the way is at least this many times the size of the one held up. */
#define MT_MIN_QUEUE_RATIO 16

/* narrow-rows. Fewer rows cannot outweigh the call itself, and wider ones are not the cause. */
#define MT_MIN_ROWS 256
#define MT_MAX_ROW_BYTES 512
/* Without a reference or a time, only rows this short are sure to be slow. */
#define MT_MAX_UNMEASURED_ROW_BYTES 32
/* A new layout has to win clearly to be worth its code. Less will do where the reference shows that
 * the rows alone take that much longer. */
#define MT_MIN_ROWS_SLOWDOWN 1.5
#define MT_MIN_EXPLAINED_ROWS_SLOWDOWN 1.2

/* no-overlap. Below this share of the other, copies or kernels have too little to hide behind. */
#define MT_MIN_OVERLAP_SHARE 0.05
/* With this share of the shorter side overlapped, the program already has a pipeline. */
#define MT_OVERLAPPED_SHARE 0.25

/* slow-link. A remote buffer is harmless unless its copies are this much slower. */
#define MT_MIN_REMOTE_SLOWDOWN 1.1

/* zero-copy. A kernel that lasts longer than this many passes over the bus is not held up by one.
 */
#define MT_BUS_BOUND_PASSES 3.0
/* Less than this stays in the GPU's caches for the length of a kernel. */
#define MT_MIN_REREAD_BYTES (64 << 10)

/* managed-ping-pong. Two round trips may be two phases of a program. A third is a loop. */
#define MT_MIN_PING_PONG_TURNS 5

#endif
