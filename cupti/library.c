#include "cupti/library.h"

#include "interpose/driver.h"
#include "interpose/loader.h"
#include "interpose/settings.h"

#include <dlfcn.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum {
    OLDEST_MAJOR = 12,
    NEWEST_MAJOR = 13,
};

mt_cupti_library mt_cupti;

typedef struct {
    bool (*start)(mt_error *);
    mt_error *error;
    int major;
    bool found_any;
} search;

const char *mt_cupti_result_name(CUptiResult result)
{
    const char *name = NULL;
    return mt_cupti.GetResultString(result, &name) == CUPTI_SUCCESS ? name : "an unknown error";
}

static bool bind(void *handle, const char *path, mt_error *error)
{
#define BIND(name)                                                                                 \
    mt_cupti.name = (__typeof__(mt_cupti.name))mt_loader_function(handle, "cupti" #name);          \
    if (!mt_cupti.name)                                                                            \
        return mt_fail(error,                                                                      \
                       "%s lacks cupti" #name "; set MEMTRACE_CUPTI to a CUPTI of CUDA 12 "        \
                       "or later",                                                                 \
                       path);
    MT_CUPTI_FUNCTIONS(BIND)
    mt_cupti.handle = handle;
    mt_cupti.GetVersion(&mt_cupti.version);
    return true;
}

/* A library that has been opened stays open: closing CUPTI crashes. */
static bool try_file(search *s, const char *path)
{
    void *handle = dlopen(path, RTLD_LAZY | RTLD_LOCAL);
    if (!handle) {
        dlerror();
        return false;
    }
    s->found_any = true;
    return bind(handle, path, s->error) && s->start(s->error);
}

/* `folders` is a shell pattern below `root`, which is plain text. */
static bool try_under(search *s, const char *root, int root_length, const char *folders)
{
    char pattern[2 * PATH_MAX];
    size_t length = 0;
    for (int i = 0; i < root_length && length < PATH_MAX; i++) {
        if (strchr("*?[{\\", root[i]))
            pattern[length++] = '\\';
        pattern[length++] = root[i];
    }
    snprintf(pattern + length, PATH_MAX, "%s/libcupti.so.%d", folders, s->major);
    glob_t matches;
    if (glob(pattern, GLOB_BRACE, NULL, &matches) != 0)
        return false;
    bool started = false;
    /* Names end in versions, so the last is the newest. */
    for (size_t i = matches.gl_pathc; !started && i-- > 0;)
        started = try_file(s, matches.gl_pathv[i]);
    globfree(&matches);
    return started;
}

static bool try_toolkit(search *s, const char *root)
{
    return root && *root &&
           try_under(s, root, (int)strlen(root), "{/extras/CUPTI/lib64,/lib64,/lib,}");
}

/* A framework that is imported later binds to whichever libcupti is loaded by then, so the one in
 * its own environment comes first. */
static bool try_python_environments(search *s)
{
    char path[PATH_MAX];
    char last_root[PATH_MAX] = "";
    for (int i = 0; mt_loader_match("*-packages/*", i, path); i++) {
        strstr(path, "-packages/")[strlen("-packages")] = '\0';
        if (strcmp(path, last_root) != 0 && try_under(s, path, (int)strlen(path), "/nvidia/*/lib"))
            return true;
        memcpy(last_root, path, sizeof path);
    }
    return false;
}

static bool try_beside_runtime(search *s)
{
    char path[PATH_MAX];
    return mt_loader_match("*/libcudart*", 0, path) &&
           try_under(s, path, (int)(strrchr(path, '/') - path),
                     "{/../extras/CUPTI/lib64,/../../../extras/CUPTI/lib64,}");
}

static bool try_everywhere(search *s)
{
    char soname[32];
    char bundled[PATH_MAX];
    snprintf(soname, sizeof soname, "libcupti.so.%d", s->major);
    return try_python_environments(s) || try_beside_runtime(s) || try_file(s, soname) ||
           try_toolkit(s, getenv("CONDA_PREFIX")) || try_toolkit(s, getenv("CUDA_HOME")) ||
           try_toolkit(s, getenv("CUDA_PATH")) ||
           try_under(s, "", 0, "/{usr/local,opt}/cuda*/{extras/CUPTI/,}lib64") ||
           try_toolkit(s, MEMTRACE_BUILD_TOOLKIT) ||
           (mt_loader_bundled_path(soname, bundled) && try_file(s, bundled));
}

/* The program's own major version, else the driver's: a CUPTI newer than the driver cannot start.
 */
static int preferred_major(int driver_major)
{
    char path[PATH_MAX];
    return mt_loader_match("*/libcudart*.so.12*", 0, path) ? OLDEST_MAJOR : driver_major;
}

static bool search_by_version(search *s, const char *folder, int driver_major)
{
    int preferred = preferred_major(driver_major);
    for (int rank = driver_major + 1; rank >= OLDEST_MAJOR; rank--) {
        s->major = rank > driver_major ? preferred : rank;
        if (rank != preferred && (*folder ? try_toolkit(s, folder) : try_everywhere(s)))
            return true;
    }
    return false;
}

bool mt_cupti_open(bool (*start)(mt_error *), mt_error *error)
{
    search s = {.start = start, .error = error};
    int driver_major = mt_driver_version() / 1000;
    if (driver_major < OLDEST_MAJOR || driver_major > NEWEST_MAJOR)
        driver_major = NEWEST_MAJOR;
    const char *chosen = mt_setting()->cupti;
    char loaded[PATH_MAX];
    struct stat status;
    bool started = false;
    if (*chosen && (stat(chosen, &status) != 0 || !S_ISDIR(status.st_mode)))
        started = try_file(&s, chosen);
    else if (!*chosen && mt_loader_match("*/libcupti*.so*", 0, loaded))
        started = try_file(&s, loaded);
    else
        started = search_by_version(&s, chosen, driver_major);
    if (!started && !s.found_any)
        mt_fail(error,
                "%s%s. Install it with `pip install %s` or `conda install -c conda-forge "
                "cuda-cupti cuda-version=%d`, and set MEMTRACE_CUPTI to its folder",
                *chosen ? "cannot load CUPTI from MEMTRACE_CUPTI=" : "CUPTI was not found", chosen,
                driver_major == OLDEST_MAJOR ? "nvidia-cuda-cupti-cu12" : "nvidia-cuda-cupti",
                driver_major);
    return started;
}
