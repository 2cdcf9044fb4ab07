#include "interpose/boost/cpus.h"

#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

/* 0 if the set cannot be read. */
static long cpus_of(pid_t process)
{
    cpu_set_t sets[8]; /* room for 8,192 CPUs */
    return sched_getaffinity(process, sizeof sets, sets) == 0 ? CPU_COUNT_S(sizeof sets, sets) : 0;
}

static long ranks_on_node(void)
{
    static const char *const names[] = {
        "LOCAL_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_SIZE",
        "MPI_LOCALNRANKS",  "MV2_COMM_WORLD_LOCAL_SIZE",
        "PALS_LOCAL_SIZE",  "SLURM_STEP_TASKS_PER_NODE",
    };
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        const char *value = getenv(names[i]);
        long ranks = value ? strtol(value, NULL, 10) : 0;
        if (ranks > 0)
            return ranks;
    }
    return 1;
}

/* A container sees its own group at the root. The file holds "QUOTA PERIOD" or "max PERIOD". */
static long quota_cpus(void)
{
    char line[64] = "", *rest;
    FILE *file = fopen("/sys/fs/cgroup/cpu.max", "re");
    if (!file)
        return LONG_MAX;
    long quota = fgets(line, sizeof line, file) ? strtol(line, &rest, 10) : 0;
    long period = quota > 0 ? strtol(rest, NULL, 10) : 0;
    (void)fclose(file);
    return period > 0 ? quota / period : LONG_MAX;
}

/* The ranks share their launcher's CPUs, whether or not each is bound to some of them. */
unsigned boost_usable_cpus(void)
{
    long own = cpus_of(0), launcher = cpus_of(getppid()), quota = quota_cpus();
    long share = MIN(MAX(own, launcher), quota) / ranks_on_node();
    return (unsigned)MAX(1, MIN(own, share));
}
