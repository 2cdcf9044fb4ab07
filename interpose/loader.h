/* Questions for the dynamic loader. Any thread may ask, but never while it holds one of memtrace's
 * locks: a library's constructor, which runs under the loader's lock, may call CUDA. */
#ifndef MEMTRACE_INTERPOSE_LOADER_H
#define MEMTRACE_INTERPOSE_LOADER_H

#include <limits.h>
#include <link.h>
#include <stdbool.h>

typedef void (*mt_function)(void);

/* The loaded segment of the module that holds the address, or NULL. */
const ElfW(Phdr) * mt_loader_segment(const struct dl_phdr_info *module, uintptr_t address);

/* Finds the module that holds the address. Its name is "" for the program itself. */
bool mt_loader_find(const void *address, struct dl_phdr_info *module);

/* The path of the index-th loaded module whose path matches the shell pattern. */
bool mt_loader_match(const char *pattern, int index, char path[PATH_MAX]);

/* The path of a file in the folder of libraries that memtrace brings with it. */
bool mt_loader_bundled_path(const char *name, char path[PATH_MAX]);

/* A handle for a library that is already loaded, which then stays loaded; else NULL. */
void *mt_loader_hold(const char *name);

/* dlsym, leaving no error behind for the program's next dlerror. */
mt_function mt_loader_function(void *library, const char *name);

/* Rises whenever a module is unloaded, after which an address may mean something else. */
uint64_t mt_loader_unloads(void);

#endif
