#include "interpose/launcher.h"

#include "interpose/cache.h"
#include "interpose/clock.h"
#include "interpose/system.h"
#include "trace/codec.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define INHERITED_ID "MEMTRACE_PARENT_RUN_ID"

/* Innermost launcher first: torchrun or mpirun may itself run under srun. */
static const struct {
    const char *rank;
    const char *world_size;
} launchers[] = {
    {"RANK", "WORLD_SIZE"},     {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
    {"PMI_RANK", "PMI_SIZE"},   {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS"},
    {"PMIX_RANK", "PMIX_SIZE"},
};

static uint64_t own_id;

static long number_in(const char *name)
{
    const char *text = getenv(name);
    char *end = NULL;
    long number = text ? strtol(text, &end, 10) : -1;
    return text && end != text && !*end ? number : -1;
}

bool mt_launcher_rank(long *rank, long *world_size)
{
    for (size_t i = 0; i < sizeof launchers / sizeof *launchers; i++) {
        *rank = number_in(launchers[i].rank);
        *world_size = number_in(launchers[i].world_size);
        /* Any program may use a variable called RANK. */
        if (*rank >= 0 && (i > 0 || *world_size > 0)) {
            *world_size = *world_size > 0 ? *world_size : 0;
            return true;
        }
    }
    return false;
}

static uint64_t add_text(uint64_t id, const char *text)
{
    return text ? mt_cache_key(id, mt_checksum(text, strlen(text))) : id;
}

/* From names that are the same on every node; 0 if the launcher gives none. */
static uint64_t job_id(void)
{
    static const char *const names[] = {"OMPI_MCA_ess_base_jobid",
                                        "OMPI_MCA_orte_precondition_transports", "PALS_APID"};
    /* A Slurm step of one task may be a shell, whose commands are separate runs. Each of them
     * inherits the step's names, which include a PMIx namespace where that is Slurm's default. */
    bool may_be_shell = number_in("SLURM_STEP_NUM_TASKS") <= 1;
    const char *pmix = getenv("PMIX_NAMESPACE");
    bool names_shell = may_be_shell && pmix && strncmp(pmix, "slurm.", strlen("slurm.")) == 0;
    uint64_t id = add_text(0, names_shell ? NULL : pmix);
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        id = add_text(id, getenv(names[i]));
    if (!id && !may_be_shell)
        id = add_text(add_text(0, getenv("SLURM_JOB_ID")), getenv("SLURM_STEP_ID"));
    return id;
}

/* torchrun and MPICH's mpiexec name no job, but are the parent of all their ranks on a node. The
 * parent's start time tells it from an earlier process with its pid. */
static uint64_t parent_id(void)
{
    enum {
        FIELDS_FROM_NAME_TO_START_TIME = 20
    };
    char status[1024];
    mt_read_text(status, sizeof status, "/proc/%d/stat", getppid());
    const char *field = strrchr(status, ')');
    for (int i = 0; field && i < FIELDS_FROM_NAME_TO_START_TIME; i++)
        field = strchr(field + 1, ' ');
    return mt_cache_key((uint64_t)getppid(), field ? strtoull(field, NULL, 10) : 0);
}

void mt_launcher_start(void)
{
    const char *inherited = getenv(INHERITED_ID);
    own_id = inherited ? strtoull(inherited, NULL, 16) : 0;
    if (own_id)
        return;
    /* A lone rank has no sibling, and may have its rank from a shell that srun started. */
    bool is_sibling =
        getenv("TORCHELASTIC_RUN_ID") || (getenv("PMI_RANK") && number_in("PMI_SIZE") != 1);
    own_id =
        is_sibling ? parent_id() : mt_cache_key(mt_clock_ns(CLOCK_REALTIME), (uint64_t)getpid());
    char text[32];
    snprintf(text, sizeof text, "%016" PRIx64, own_id);
    setenv(INHERITED_ID, text, 1);
}

uint64_t mt_launcher_run_id(void)
{
    uint64_t id = job_id();
    return id ? id : own_id;
}
