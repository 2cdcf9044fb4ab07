#include "interpose/nvtx/nvtx_names.h"

#include <stdbool.h>
#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

enum {
    SLOT_COUNT = 2 * MT_MAX_RANGE_NAMES
};

static char names[MT_MAX_RANGE_NAMES - 1][MT_RANGE_NAME_BYTES]; /* less MT_OTHER_RANGES */
static size_t name_count;                                       /* atomic */
static const char *slots[SLOT_COUNT];                           /* atomic; never emptied */

static const char *copy_name(const char *text, size_t length, size_t limit)
{
    size_t index = __atomic_load_n(&name_count, __ATOMIC_RELAXED);
    do {
        if (index >= limit)
            return NULL;
    } while (!__atomic_compare_exchange_n(&name_count, &index, index + 1, true, __ATOMIC_RELAXED,
                                          __ATOMIC_RELAXED));
    return memcpy(names[index], text, length);
}

/* NULL if the name is new and there are `limit` already. */
static const char *find_or_add(const char *text, size_t length, size_t limit)
{
    const char *copy = NULL;
    for (size_t at = XXH3_64bits(text, length) % SLOT_COUNT;; at = (at + 1) % SLOT_COUNT) {
        const char *name = __atomic_load_n(&slots[at], __ATOMIC_ACQUIRE);
        if (!name) {
            copy = copy ? copy : copy_name(text, length, limit);
            if (!copy || __atomic_compare_exchange_n(&slots[at], &name, copy, false,
                                                     __ATOMIC_RELEASE, __ATOMIC_ACQUIRE))
                return copy;
        }
        if (strncmp(name, text, length) == 0 && name[length] == '\0')
            return name;
    }
}

static bool is_digit(char character)
{
    return character >= '0' && character <= '9';
}

const char *mt_nvtx_name(const char *text)
{
    size_t length = strnlen(text, MT_RANGE_NAME_BYTES - 1);
    /* Do not cut inside a UTF-8 sequence. */
    while (length > 0 && (text[length] & 0xc0) == 0x80)
        length--;
    const char *name = find_or_add(text, length, MT_EXACT_RANGE_NAMES);
    if (name)
        return name;

    char pattern[MT_RANGE_NAME_BYTES];
    size_t pattern_length = 0;
    for (size_t i = 0; i < length; i++) {
        if (!is_digit(text[i]))
            pattern[pattern_length++] = text[i];
        else if (i == 0 || !is_digit(text[i - 1]))
            pattern[pattern_length++] = '#';
    }
    name = find_or_add(pattern, pattern_length, sizeof names / sizeof *names);
    return name ? name : MT_OTHER_RANGES;
}
