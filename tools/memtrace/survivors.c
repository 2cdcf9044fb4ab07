#include "tools/memtrace/survivors.h"

#include "report/containers.h"

#include <dirent.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool has_setting(long pid, const char *setting)
{
    char *path = mt_format("/proc/%ld/environ", pid);
    FILE *file = fopen(path, "re");
    free(path);
    if (!file)
        return false;
    char *entry = NULL;
    bool found = false;
    for (size_t capacity = 0; !found && getdelim(&entry, &capacity, '\0', file) > 0;)
        found = strcmp(entry, setting) == 0;
    free(entry);
    (void)fclose(file);
    return found;
}

/* Adopting the orphans would tell the same, but would change the parent that a daemon sees. */
pid_t mt_find_survivor(uint64_t run_id)
{
    DIR *processes = opendir("/proc");
    if (!processes)
        return 0;
    char *setting = mt_format("MEMTRACE_RUN_ID=%016" PRIx64, run_id);
    long found = 0;
    for (const struct dirent *entry = NULL; !found && (entry = readdir(processes));) {
        long pid = strtol(entry->d_name, NULL, 10);
        found = pid > 0 && has_setting(pid, setting) ? pid : 0;
    }
    free(setting);
    closedir(processes);
    return (pid_t)found;
}
