/* Whose code a frame is, by the names of its module, file and function. Any thread. */
#ifndef MEMTRACE_REPORT_SYMBOLS_OWNERS_H
#define MEMTRACE_REPORT_SYMBOLS_OWNERS_H

#include "report/symbols/sites.h"

/* In rising order of how good a site its frame makes. */
typedef enum {
    MT_OWNER_DRIVER,  /* and CUPTI */
    MT_OWNER_RUNTIME, /* memtrace, the CUDA runtime, and the language's own libraries */
    MT_OWNER_FRAMEWORK,
    MT_OWNER_PACKAGE, /* installed for Python, and no framework that is known here */
    MT_OWNER_USER,
} mt_owner_kind;

typedef struct {
    mt_owner_kind kind;
    mt_framework framework;
} mt_owner;

mt_owner mt_module_owner(const char *path);

/* For a Python frame, or a native one in a module of the user's. */
mt_owner mt_frame_owner(const mt_frame *frame);

/* Whether a library's Python frame only carries out what its caller asked for, as Tensor.backward
 * and cupy.asarray do. The caller's line then tells the user more. */
bool mt_is_plumbing(const mt_frame *frame);

/* Whether `function` is the CUDA function `api`, in any of its variants. */
bool mt_is_api_function(const char *function, const char *api);

/* nvcc gives each kernel a host function of the same name, in the user's file, that only calls the
 * kernel's launch stub. */
bool mt_is_kernel_of_stub(const char *function, const char *stub);

#endif
