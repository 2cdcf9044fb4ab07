#include "interpose/room.h"

#include "interpose/attributes.h"

#include <pthread.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/param.h>

enum {
    /* Several times what the deepest work takes, which is to find and open CUPTI. */
    ROOM_BYTES = 128 << 10,
    /* Only the pages that are used take memory. The lowest ones fault, as on any stack. */
    SPARE_BYTES = 512 << 10,
    GUARD_BYTES = 64 << 10,
    KEPT_SPARES = 16,
    /* A stack without a limit is said to reach down to the heap, where coroutines have theirs. */
    MAX_STACK_BYTES = 1 << 30,
};

static _Thread_local struct {
    uintptr_t low;
    uintptr_t high;  /* 0 until it has been asked for */
    uintptr_t spare; /* the lowest address of the one in use, or 0 */
} stack;

static char *spares[KEPT_SPARES]; /* atomic; NULL where there is none */

/* Calls work(argument) with the stack pointer at `top`. The frame pointer leads back, for the
 * return and for unwinders. swapcontext would do neither, and makes sanitizers print warnings. */
void mt_call_on_stack(void *argument, void (*work)(void *), char *top);
__asm__(".pushsection .text\n"
        ".globl mt_call_on_stack\n"
        ".hidden mt_call_on_stack\n"
        ".type mt_call_on_stack, %function\n"
        ".balign 16\n"
        "mt_call_on_stack:\n"
        ".cfi_startproc\n"
#if defined(__x86_64__)
        "push %rbp\n"
        ".cfi_def_cfa_offset 16\n"
        ".cfi_offset %rbp, -16\n"
        "mov %rsp, %rbp\n"
        ".cfi_def_cfa_register %rbp\n"
        "mov %rdx, %rsp\n"
        "call *%rsi\n"
        "leave\n"
        ".cfi_def_cfa %rsp, 8\n"
#elif defined(__aarch64__)
        "stp x29, x30, [sp, -16]!\n"
        ".cfi_def_cfa_offset 16\n"
        ".cfi_offset x29, -16\n"
        ".cfi_offset x30, -8\n"
        "mov x29, sp\n"
        ".cfi_def_cfa_register x29\n"
        "mov sp, x2\n"
        "blr x1\n"
        "mov sp, x29\n"
        "ldp x29, x30, [sp], 16\n"
        ".cfi_def_cfa sp, 0\n"
        ".cfi_restore x29\n"
        ".cfi_restore x30\n"
#else
#error "CUDA runs on x86-64 and AArch64 only"
#endif
        "ret\n"
        ".cfi_endproc\n"
        ".size mt_call_on_stack, . - mt_call_on_stack\n"
        ".popsection");

MT_RARE static void find_own_stack(void)
{
    pthread_attr_t attributes;
    stack.low = stack.high = 1;
    if (pthread_getattr_np(pthread_self(), &attributes) != 0)
        return;
    void *low = NULL;
    size_t size_bytes = 0;
    pthread_attr_getstack(&attributes, &low, &size_bytes);
    pthread_attr_destroy(&attributes);
    stack.high = (uintptr_t)low + size_bytes;
    stack.low = stack.high - MIN(size_bytes, (size_t)MAX_STACK_BYTES);
}

size_t mt_stack_bytes_above(const void *address)
{
    if (!stack.high)
        find_own_stack();
    uintptr_t at = (uintptr_t)address;
    return stack.low <= at && at < stack.high ? stack.high - at : 0;
}

bool mt_has_room(void)
{
    const void *here = __builtin_frame_address(0);
    return (mt_stack_bytes_above(here) && (uintptr_t)here - stack.low >= ROOM_BYTES) ||
           (stack.spare && (uintptr_t)here - stack.spare < SPARE_BYTES);
}

static char *take_spare(void)
{
    for (size_t i = 0; i < KEPT_SPARES; i++) {
        char *kept = __atomic_exchange_n(&spares[i], NULL, __ATOMIC_ACQUIRE);
        if (kept)
            return kept;
    }
    char *fresh = mmap(NULL, SPARE_BYTES, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
    if (fresh == MAP_FAILED)
        return NULL;
    mprotect(fresh, GUARD_BYTES, PROT_NONE);
    return fresh;
}

static void give_back(char *spare)
{
    for (size_t i = 0; i < KEPT_SPARES; i++) {
        char *none = NULL;
        if (__atomic_compare_exchange_n(&spares[i], &none, spare, false, __ATOMIC_RELEASE,
                                        __ATOMIC_RELAXED))
            return;
    }
    munmap(spare, SPARE_BYTES);
}

MT_APART void mt_with_room(void (*work)(void *), void *argument)
{
    /* A garbage collector that stops a thread expects it on its own stack, so it stays if it can.
     */
    char *spare = mt_has_room() ? NULL : take_spare();
    if (!spare) {
        work(argument);
        return;
    }
    uintptr_t outer = stack.spare;
    stack.spare = (uintptr_t)spare;
    mt_call_on_stack(argument, work, spare + SPARE_BYTES);
    stack.spare = outer;
    give_back(spare);
}
