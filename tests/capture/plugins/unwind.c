/* libunwind for runs under ThreadSanitizer. The real one locks a mutex in the last round of a
 * thread's destructors, after the sanitizer has let go of the thread, and crashes it. */
#include "tests/standin/standin.h"

#include <execinfo.h>

#define UNW_LOCAL_ONLY
#include <libunwind.h>

STANDIN_EXPORT unw_addr_space_t unw_local_addr_space;

STANDIN_EXPORT int unw_backtrace(void **frames, int capacity)
{
    return backtrace(frames, capacity);
}

STANDIN_EXPORT void unw_flush_cache(unw_addr_space_t space, unw_word_t low, unw_word_t high)
{
    (void)space;
    (void)low;
    (void)high;
}

STANDIN_EXPORT unw_accessors_t *unw_get_accessors(unw_addr_space_t space)
{
    static unw_accessors_t accessors;
    (void)space;
    return &accessors;
}
