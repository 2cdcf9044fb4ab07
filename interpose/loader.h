/* Questions for the dynamic loader. Any thread may ask, but never while it holds one of memtrace's
 * locks.
 *
 * dlopen holds a lock while it runs a library's constructors, and a constructor may wait for a
 * thread that calls CUDA. So a traced call never uses dlopen, dlsym or dladdr, which take that
 * lock. dl_iterate_phdr has a lock of its own, under which no constructor runs. */
#ifndef MEMTRACE_INTERPOSE_LOADER_H
#define MEMTRACE_INTERPOSE_LOADER_H

#include <limits.h>
#include <link.h>
#include <stdbool.h>

typedef void (*mt_function)(void);

/* The loaded segment of the module that holds the address, or NULL. */
const ElfW(Phdr) * mt_loader_segment(const struct dl_phdr_info *module, uintptr_t address);

const void *mt_loader_first_address(const struct dl_phdr_info *module);

/* Finds the module that holds the address. Its name is "" for the program itself. */
bool mt_loader_find(const void *address, struct dl_phdr_info *module);

/* The path of the index-th loaded module whose path matches the shell pattern. */
bool mt_loader_match(const char *pattern, int index, char path[PATH_MAX]);

/* The path of a file in the folder of libraries that memtrace brings with it. */
bool mt_loader_bundled_path(const char *name, char path[PATH_MAX]);

/* The function or variable that the first module to export it has under this name, or NULL. Only
 * the module named `library` counts, unless that is NULL. The module then stays loaded. */
void *mt_loader_symbol(const char *library, const char *name);

/* The same among the modules that were loaded after memtrace. */
void *mt_loader_next_symbol(const char *name);

/* False while another thread's dlopen has mapped the module but not yet relocated it. */
bool mt_loader_is_ready(const struct dl_phdr_info *module);

/* How many modules, from the first, the program started with. Every module sees their symbols. */
size_t mt_loader_initial_count(void);

/* dlsym, leaving no error behind for the program's next dlerror. Only for a thread that has just
 * opened the library itself. */
mt_function mt_loader_function(void *library, const char *name);

/* Rises whenever a module is unloaded, after which an address may mean something else. */
uint64_t mt_loader_unloads(void);

#endif
