/* Finds the function that a caller would have reached without memtrace. A process may hold several
 * copies of a CUDA library, each private to a plugin, and each knows only its own kernels and
 * symbols. Any thread may call; it never takes the lock of dlopen (loader.h). */
#ifndef MEMTRACE_INTERPOSE_FORWARD_H
#define MEMTRACE_INTERPOSE_FORWARD_H

#include "interpose/loader.h"

/* Exports `function` under a version that is not the default one. Linked callers bind to it, while
 * a program that probes with dlsym does not find a CUDA that is not there. */
#define MT_EXPORT_AS(function, symbol, library, major)                                             \
    __asm__(".symver " #function ", " #symbol "@" #library ".so." #major)
#define MT_EXPORTED __attribute__((visibility("default")))

typedef struct {
    const char *library; /* "libcudart" */
    const char *symbol;
    int major; /* of the version that the caller bound to */
} mt_import;

typedef struct {
    mt_function function; /* NULL if no library has it */
    int major;            /* of the library found: an unversioned caller may have bound to either */
} mt_target;

/* `import` is static, and `caller` is the wrapper's return address. */
mt_target mt_forward(const mt_import *import, const void *caller);

/* The same, and far quicker, once mt_forward has answered this caller. Until then it has no
 * function. */
mt_target mt_forward_known(const mt_import *import, const void *caller);

/* After a module was unloaded: another may take its addresses, and have another libcudart. */
void mt_forward_forget(void);

#endif
