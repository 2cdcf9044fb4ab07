#include "interpose/stacks/unwind.h"

#include "interpose/attributes.h"
#include "interpose/loader.h"
#include "interpose/settings.h"

#include <dlfcn.h>
#include <errno.h>
#include <sys/syscall.h>
#include <ucontext.h>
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
    /* unw_backtrace is quick by a cache of 256 KiB for each thread that calls it. The first few
     * threads get one at once. Later ones go frame by frame until they prove to be busy. */
    FIRST_THREADS = 8,
    UNWINDS_OF_A_BUSY_THREAD = 128,
};

typedef int (*backtrace_function)(void **, int);
typedef void (*flush_function)(unw_addr_space_t, unw_word_t, unw_word_t);

static backtrace_function take_backtrace; /* atomic, as are the next two */
static flush_function flush_cache;
static unw_addr_space_t address_space;

/* Atomic, and published with `take_backtrace`. */
static int (*init_cursor)(unw_cursor_t *, void *context);
static int (*step_cursor)(unw_cursor_t *);
static int (*read_register)(unw_cursor_t *, unw_regnum_t, unw_word_t *);

static unsigned thread_count; /* atomic */
static _Thread_local unsigned slow_unwinds __attribute__((tls_model("initial-exec")));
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

#define FIND(variable, name)                                                                       \
    __atomic_store_n(&(variable),                                                                  \
                     (__typeof__(variable))mt_loader_function(library, NAME_OF(name)),             \
                     __ATOMIC_RELAXED)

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
    FIND(init_cursor, unw_init_local);
    FIND(step_cursor, unw_step);
    FIND(read_register, unw_get_reg);
    /* Before glibc 2.35, the first use of a library's thread-local data takes dlopen's lock. */
    ((backtrace_function)backtrace)((void *[1]){NULL}, 1);
    __atomic_store_n(&take_backtrace, (backtrace_function)backtrace, __ATOMIC_RELEASE);
    return true;
}

MT_RARE static size_t unwind_by_steps(void **frames, size_t capacity)
{
    __typeof__(init_cursor) init = __atomic_load_n(&init_cursor, __ATOMIC_RELAXED);
    __typeof__(step_cursor) step = __atomic_load_n(&step_cursor, __ATOMIC_RELAXED);
    __typeof__(read_register) read = __atomic_load_n(&read_register, __ATOMIC_RELAXED);
    /* libunwind's context begins as libc's does. */
    ucontext_t context;
    unw_cursor_t cursor;
    if (getcontext(&context) != 0 || init(&cursor, &context) != 0)
        return 0;
    size_t count = 0;
    for (unw_word_t address = 0; count < capacity && step(&cursor) > 0 &&
                                 read(&cursor, UNW_REG_IP, &address) == 0 && address;)
        frames[count++] = (void *)address;
    return count;
}

bool mt_unwind_is_quick(void)
{
    return slow_unwinds >= UNWINDS_OF_A_BUSY_THREAD;
}

MT_RARE static void count_slow_unwind(void)
{
    bool is_early = slow_unwinds++ == 0 &&
                    __atomic_fetch_add(&thread_count, 1, __ATOMIC_RELAXED) < FIRST_THREADS;
    if (is_early || !__atomic_load_n(&step_cursor, __ATOMIC_RELAXED))
        slow_unwinds = UNWINDS_OF_A_BUSY_THREAD;
}

size_t mt_unwind(void **frames, size_t capacity)
{
    backtrace_function backtrace = __atomic_load_n(&take_backtrace, __ATOMIC_ACQUIRE);
    if (!backtrace)
        return 0;
    if (!mt_unwind_is_quick())
        count_slow_unwind();
    if (!mt_unwind_is_quick())
        return unwind_by_steps(frames, capacity);
    int count = backtrace(frames, (int)capacity);
    return count > 0 ? (size_t)count : 0;
}

void mt_unwind_forget(void)
{
    flush_function flush = __atomic_load_n(&flush_cache, __ATOMIC_ACQUIRE);
    if (flush)
        flush(__atomic_load_n(&address_space, __ATOMIC_RELAXED), 0, 0);
}
