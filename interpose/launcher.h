/* What the environment says about the job that the process belongs to. Stateless, apart from the
 * one variable that mt_launcher_start sets.
 *
 * The rank comes from RANK (with WORLD_SIZE), OMPI_COMM_WORLD_RANK, PMI_RANK, SLURM_PROCID or
 * PMIX_RANK, in that order. Children share their parent's run id through MEMTRACE_PARENT_RUN_ID. */
#ifndef MEMTRACE_INTERPOSE_LAUNCHER_H
#define MEMTRACE_INTERPOSE_LAUNCHER_H

#include <stdbool.h>
#include <stdint.h>

/* Before main: gives the process and its children a run id, unless it has inherited one. */
void mt_launcher_start(void);

/* The same in every rank of a job, and in a process and its children. */
uint64_t mt_launcher_run_id(void);

/* False outside a job. `world_size` is 0 if the launcher does not say. */
bool mt_launcher_rank(long *rank, long *world_size);

#endif
