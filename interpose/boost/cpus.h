/* How many CPUs this process may keep busy. Any thread.
 *
 * The count stays within the CPU set, the container's quota and the rank's share of the node, as
 * torchrun, mpirun or Slurm announce it. */
#ifndef MEMTRACE_INTERPOSE_BOOST_CPUS_H
#define MEMTRACE_INTERPOSE_BOOST_CPUS_H

/* The calling thread's CPU set, within the control group's quota and this rank's share of the node.
 * At least 1. */
unsigned boost_usable_cpus(void);

#endif
