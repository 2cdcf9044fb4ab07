/* The memory that the caches and the kept pools hold, taken together. Any thread.
 *
 * cuMemGetInfo counts it as free, and all of it is given back before an allocation fails. */
#ifndef MEMTRACE_INTERPOSE_BOOST_HELD_H
#define MEMTRACE_INTERPOSE_BOOST_HELD_H

#include <stdbool.h>
#include <stddef.h>

/* Returns it all to the driver. False if no remedy that holds memory is on. */
bool boost_give_back(void);

/* Corrects the answer of cuMemGetInfo. Either pointer may be NULL. */
void boost_count_held_as_free(size_t *free_bytes, const size_t *total_bytes);

#endif
