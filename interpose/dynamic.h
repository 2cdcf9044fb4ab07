/* Reads the dynamic section of a loaded module: what it exports, needs and has been bound to. This
 * answers what dlsym would, without the lock that dlsym takes. Stateless. The caller keeps the
 * module from being unloaded, as a callback of dl_iterate_phdr does. */
#ifndef MEMTRACE_INTERPOSE_DYNAMIC_H
#define MEMTRACE_INTERPOSE_DYNAMIC_H

#include <link.h>
#include <stdbool.h>

typedef struct {
    void *address;       /* NULL if the module exports no such function or variable */
    const char *version; /* "" if it has none */
} mt_export;

/* The symbol with this version if there is one, and else the default one. `version` may be NULL. */
mt_export mt_dynamic_export(const struct dl_phdr_info *module, const char *name,
                            const char *version);

/* Whether this is the module's soname, file name or path. */
bool mt_dynamic_is_named(const struct dl_phdr_info *module, const char *name);

/* Whether `module` was linked with `library`. */
bool mt_dynamic_needs(const struct dl_phdr_info *module, const struct dl_phdr_info *library);

/* Whether the loader has bound any of the imports of `module` to `library`. */
bool mt_dynamic_is_bound_to(const struct dl_phdr_info *module, const struct dl_phdr_info *library);

#endif
