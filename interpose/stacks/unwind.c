#include "interpose/stacks/unwind.h"

#include "interpose/loader.h"
#include "interpose/settings.h"

#include <dlfcn.h>
#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

#define UNW_LOCAL_ONLY
#include <libunwind.h>

#define SONAME "libunwind.so.8"
/* The header turns each name into one for the architecture. */
#define QUOTE(name) #name
#define NAME_OF(name) QUOTE(name)

enum {
    SMALLEST_PAGE_BYTES = 4096,
    REMEMBERED_PAGES = 4,
    KERNEL_SIGSET_BYTES = 8,
};

typedef int (*backtrace_function)(void **, int);
typedef void (*flush_function)(unw_addr_space_t, unw_word_t, unw_word_t);

static backtrace_function take_backtrace; /* atomic, as are the next two */
static flush_function flush_cache;
static unw_addr_space_t address_space;

static _Thread_local uintptr_t readable_pages[REMEMBERED_PAGES]
    __attribute__((tls_model("initial-exec")));

/* The kernel copies in the signal set before it looks at the request, which is not valid, so this
 * call changes nothing and its error tells whether the address can be read. */
static bool is_readable(uintptr_t address)
{
    uintptr_t page = address / SMALLEST_PAGE_BYTES;
    uintptr_t *remembered = &readable_pages[page % REMEMBERED_PAGES];
    if (!page || address % sizeof(unw_word_t) != 0)
        return false;
    if (*remembered == page)
        return true;
    int saved_errno = errno;
    bool readable =
        syscall(SYS_rt_sigprocmask, -1, address, NULL, KERNEL_SIGSET_BYTES) != 0 && errno != EFAULT;
    errno = saved_errno;
    if (readable)
        *remembered = page;
    return readable;
}

/* libunwind's own accessor checks addresses by writing them to a pipe that it opened at its start.
 * If the program has closed that descriptor and reused its number, the bytes land in its file. */
__attribute__((no_sanitize("address", "thread"))) static int
access_memory(unw_addr_space_t space, unw_word_t address, unw_word_t *value, int write, void *data)
{
    (void)space;
    (void)data;
    if (!is_readable(address))
        return -UNW_EINVAL;
    if (write)
        *(unw_word_t *)address = *value;
    else
        *value = *(const unw_word_t *)address;
    return 0;
}

static void *open_library(mt_error *error)
{
    const char *chosen = mt_setting()->libunwind;
    char bundled[PATH_MAX];
    void *library = NULL;
    if (!*chosen && mt_loader_bundled_path(SONAME, bundled))
        library = dlopen(bundled, RTLD_NOW | RTLD_LOCAL);
    if (!library)
        library = dlopen(*chosen ? chosen : SONAME, RTLD_NOW | RTLD_LOCAL);
    const char *cause = dlerror();
    if (!library)
        mt_fail(error,
                "cannot load libunwind (%s). Install it, for example with `conda install -c "
                "conda-forge libunwind`, and set MEMTRACE_LIBUNWIND to its " SONAME,
                cause);
    return library;
}

bool mt_unwind_load(mt_error *error)
{
    if (__atomic_load_n(&take_backtrace, __ATOMIC_ACQUIRE))
        return true;
    void *library = open_library(error);
    if (!library)
        return false;
    mt_function backtrace = mt_loader_function(library, "unw_backtrace");
    mt_function flush = mt_loader_function(library, NAME_OF(unw_flush_cache));
    mt_function accessors = mt_loader_function(library, NAME_OF(unw_get_accessors));
    const unw_addr_space_t *space =
        (const unw_addr_space_t *)mt_loader_function(library, NAME_OF(unw_local_addr_space));
    if (!backtrace || !flush || !accessors || !space)
        return mt_fail(error, "the libunwind found is another project's, such as LLVM's. Set "
                              "MEMTRACE_LIBUNWIND to a " SONAME);
    unw_accessors_t *table = ((unw_accessors_t * (*)(unw_addr_space_t)) accessors)(*space);
    __atomic_store_n(&table->access_mem, access_memory, __ATOMIC_RELAXED);
    __atomic_store_n(&address_space, *space, __ATOMIC_RELAXED);
    __atomic_store_n(&flush_cache, (flush_function)flush, __ATOMIC_RELEASE);
    __atomic_store_n(&take_backtrace, (backtrace_function)backtrace, __ATOMIC_RELEASE);
    return true;
}

size_t mt_unwind(void **frames, size_t capacity)
{
    backtrace_function backtrace = __atomic_load_n(&take_backtrace, __ATOMIC_ACQUIRE);
    int count = backtrace ? backtrace(frames, (int)capacity) : 0;
    return count > 0 ? (size_t)count : 0;
}

void mt_unwind_forget(void)
{
    flush_function flush = __atomic_load_n(&flush_cache, __ATOMIC_ACQUIRE);
    if (flush)
        flush(__atomic_load_n(&address_space, __ATOMIC_RELAXED), 0, 0);
}
