#include "tools/memtrace/try/preconditions.h"

#include "interpose/boost/remedies.h"
#include "report/reference/reference.h"
#include "tools/memtrace/launch.h"
#include "tools/memtrace/output.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* Each rank would choose its own runs, and an MPI rank cannot be started twice. */
static bool is_alone(mt_error *error)
{
    static const char *const sizes[] = {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "PMIX_SIZE",
                                        "SLURM_STEP_NUM_TASKS", "LOCAL_WORLD_SIZE"};
    for (size_t i = 0; i < MT_COUNT_OF(sizes); i++) {
        const char *size = getenv(sizes[i]);
        if (size && strtol(size, NULL, 10) > 1)
            return mt_fail(error,
                           "try was started as one of several ranks (%s=%s); put it outside the "
                           "launcher: memtrace try -- mpirun ...",
                           sizes[i], size);
    }
    return true;
}

static bool is_not_preloaded(const char *library, mt_error *error)
{
    return !mt_is_preloaded(library) ||
           mt_fail(error, "LD_PRELOAD names %s, so no run would be plain; take it out", library);
}

static bool is_one_file(const char *first, const char *second)
{
    struct stat one;
    struct stat other;
    return strcmp(first, second) == 0 || (stat(first, &one) == 0 && stat(second, &other) == 0 &&
                                          one.st_dev == other.st_dev && one.st_ino == other.st_ino);
}

static bool spares_results(const mt_arguments *arguments, const char *output, mt_error *error)
{
    for (size_t i = 0; output && i < arguments->given.count; i++) {
        const mt_given_option *given = &arguments->given.items[i];
        if (strcmp(given->option->name, "same") == 0 && is_one_file(given->text, output))
            return mt_fail(error, "-o would overwrite the program's %s; choose another name",
                           given->text);
    }
    return true;
}

static bool can_load(const char *reference_path, mt_error *error)
{
    if (!reference_path)
        return true;
    mt_reference *reference = mt_reference_load(reference_path, error);
    bool loaded = reference != NULL;
    mt_reference_free(reference);
    return loaded;
}

bool mt_try_can_start(const mt_arguments *arguments, mt_error *error)
{
    const char *output = mt_option_text(arguments, "output");
    return is_alone(error) && is_not_preloaded("libmemtrace.so", error) &&
           is_not_preloaded(MT_BOOST_LIBRARY, error) && mt_output_allowed(arguments, NULL, error) &&
           spares_results(arguments, output, error) &&
           can_load(mt_option_text(arguments, "reference"), error);
}
