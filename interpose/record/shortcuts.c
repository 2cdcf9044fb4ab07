#include "interpose/record/shortcuts.h"

#include "interpose/room.h"

#include <string.h>

/* The stack is read across frames and variables, which a sanitizer would take for an overflow. */
#define READS_THE_STACK __attribute__((no_sanitize("address", "thread")))

enum {
    /* Learning costs as much as thirty unwinds. A prime, so that every site of a loop has a turn.
     */
    UNWINDS_PER_SHORTCUT = 251,
    /* Larger stacks belong to frameworks, whose calls are too far apart to need this. */
    MAX_STACK_WORDS = 2048,
};

READS_THE_STACK uint64_t mt_shortcuts_find(const mt_shortcuts *self, const void *base)
{
    for (size_t i = 0; i < MT_SHORTCUTS; i++) {
        if (self->bases[i] != base)
            continue;
        const mt_shortcut *known = &self->items[i];
        size_t same = 0;
        while (same < known->count && self->bases[i][known->places[same]] == known->words[same])
            same++;
        if (same == known->count)
            return known->id;
    }
    return 0;
}

/* The unwinder does not say where it found each address, and stale copies may lie among a frame's
 * variables. So every word that equals one is kept, and the true places are sure to be among them.
 */
READS_THE_STACK static bool find_places(mt_shortcut *shortcut, const uintptr_t *base,
                                        size_t word_count, void *const *frames, size_t count)
{
    uint64_t found = 0;
    for (size_t place = 0; place < word_count; place++) {
        uintptr_t word = base[place];
        uint64_t matches = 0;
        for (size_t i = 0; i < count; i++)
            matches |= (uint64_t)(word == (uintptr_t)frames[i]) << i;
        if (!matches)
            continue;
        if (shortcut->count == MT_MAX_SHORTCUT_WORDS)
            return false;
        shortcut->places[shortcut->count] = (uint16_t)place;
        shortcut->words[shortcut->count++] = word;
        found |= matches;
        if (found == (UINT64_C(1) << count) - 1 && word == (uintptr_t)frames[count - 1])
            return true;
    }
    return false;
}

void mt_shortcuts_learn(mt_shortcuts *self, const void *base, void *const *frames, size_t count,
                        uint64_t id, bool is_urgent)
{
    if (!count || count > MT_MAX_SHORTCUT_WORDS ||
        !(is_urgent || ++self->unwind_count % UNWINDS_PER_SHORTCUT == 0))
        return;
    size_t word_count = mt_stack_bytes_above(base) / sizeof(uintptr_t);
    mt_shortcut shortcut = {.id = id};
    if (!find_places(&shortcut, base, word_count < MAX_STACK_WORDS ? word_count : MAX_STACK_WORDS,
                     frames, count))
        return;
    size_t place = self->learnt_count++ % MT_SHORTCUTS;
    self->bases[place] = base;
    self->items[place] = shortcut;
}

void mt_shortcuts_forget(mt_shortcuts *self)
{
    memset((void *)self->bases, 0, sizeof self->bases);
}
