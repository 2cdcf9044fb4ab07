/* Reaches the driver as the real runtime and CUPTI do: through dlopen, with RTLD_LOCAL, when first
 * needed. Any thread. */
#ifndef MEMTRACE_TESTS_STANDIN_LOOKUP_H
#define MEMTRACE_TESTS_STANDIN_LOOKUP_H

#include <stdatomic.h>
#include <stdbool.h>

/* The driver's function, or its per-thread twin if there is one. NULL if there is no driver. */
void *standin_lookup(const char *name, bool per_thread);

#define STANDIN_TEXT(name) #name

#define DRIVER_TWIN(name, per_thread)                                                              \
    __extension__({                                                                                \
        static void *_Atomic cache[2];                                                             \
        void *found = atomic_load_explicit(&cache[per_thread], memory_order_acquire);              \
        if (!found) {                                                                              \
            found = standin_lookup(STANDIN_TEXT(name), per_thread);                                \
            atomic_store_explicit(&cache[per_thread], found, memory_order_release);                \
        }                                                                                          \
        (__typeof__(name) *)found;                                                                 \
    })

#define DRIVER(name) DRIVER_TWIN(name, false)

#endif
