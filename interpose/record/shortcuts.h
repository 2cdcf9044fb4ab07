/* Recognises a call stack that a thread has had before, without unwinding it: if the same return
 * addresses lie at the same places on the thread's stack, it is the same stack. That takes a tenth
 * of the time, which shows in loops of nothing but copies. Each thread has its own, all zero at
 * first. */
#ifndef MEMTRACE_INTERPOSE_RECORD_SHORTCUTS_H
#define MEMTRACE_INTERPOSE_RECORD_SHORTCUTS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    MT_SHORTCUTS = 8,
    MT_MAX_SHORTCUT_WORDS = 48,
};

typedef struct {
    uint64_t id;
    size_t count;
    uint16_t places[MT_MAX_SHORTCUT_WORDS]; /* in words above `base` */
    uintptr_t words[MT_MAX_SHORTCUT_WORDS];
} mt_shortcut;

typedef struct {
    const uintptr_t
        *bases[MT_SHORTCUTS]; /* of each item, apart so that a search reads one cache line */
    size_t learnt_count;
    uint64_t unwind_count;
    mt_shortcut items[MT_SHORTCUTS];
} mt_shortcuts;

/* `base` is the frame address of memtrace's outermost function. Returns the id that was learnt for
 * this stack, or 0. */
uint64_t mt_shortcuts_find(const mt_shortcuts *self, const void *base);

/* Offers all the frames from `base` outwards, which have just been unwound. They are learnt now and
 * then, or at once if `is_urgent`. */
void mt_shortcuts_learn(mt_shortcuts *self, const void *base, void *const *frames, size_t count,
                        uint64_t id, bool is_urgent);

void mt_shortcuts_forget(mt_shortcuts *self);

#endif
