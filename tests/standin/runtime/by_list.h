/* Defines a call that the toolkit's headers may lack, from the list of its parameters. */
#ifndef MEMTRACE_TESTS_STANDIN_RUNTIME_BY_LIST_H
#define MEMTRACE_TESTS_STANDIN_RUNTIME_BY_LIST_H

#include "tests/standin/changed.h"
#include "tests/standin/runtime/runtime.h"

/* clang-format off */
#define AS_MEMBER(type, name) type name;
#define AS_ARGUMENT(type, name) name,

#define CHANGED(name, symbol, id, per_thread_, LIST, work)                                         \
    typedef struct { LIST(AS_MEMBER, AS_MEMBER) } name##_params;                                   \
    RUNTIME_EXPORT DECLARE_CHANGED(name, symbol, LIST);                                            \
    cudaError_t name(LIST(AS_PARAMETER, AS_LAST_PARAMETER))                                        \
    RUNTIME_BODY(symbol, id, per_thread_, (&(name##_params){LIST(AS_ARGUMENT, AS_ARGUMENT)}), work)

/* A twin's id follows its sibling's. */
#define CHANGED_TWINS(name, symbol, id, LIST, work)                                                \
    CHANGED(name, symbol, id, false, LIST, work)                                                   \
    CHANGED(name##_ptsz, symbol "_ptsz", (id) + 1, true, LIST, work)
/* clang-format on */

#endif
