#include "tools/memtrace/try/printed.h"

#include "report/containers.h"
#include "tools/memtrace/try/digest.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    /* Only lines this near the end are followed one by one, which bounds the memory. */
    FOLLOWED_BYTES = 1 << 20,
    QUOTED_BYTES = 72,
    SET_COUNT = MT_REMEDY_BIT(MT_REMEDY_COUNT),
};

typedef struct {
    size_t plain_runs;   /* how many, from the first on without a break, printed it */
    uint32_t printed_by; /* a bit for each slot */
    char start[QUOTED_BYTES + 1];
} followed_line;

struct mt_printed {
    size_t plain_runs;
    uint64_t digest; /* of the first plain run */
    mt_map lines;    /* by digest */
    MT_ARRAY(followed_line *) line_order;
    /* For each set of remedies, the empty one too. */
    struct {
        uint32_t slot_bit;
        bool has_changed; /* some run's output was not that of the first plain run */
    } sets[SET_COUNT];
    unsigned slot_count; /* at most one for each remedy, the plain runs and the combination */
};

mt_printed *mt_printed_new(void)
{
    return mt_allocate(sizeof(mt_printed));
}

void mt_printed_free(mt_printed *printed)
{
    mt_map_clear(&printed->lines, free);
    free(printed->line_order.items);
    free(printed);
}

static void follow(mt_printed *printed, uint64_t digest, const char *text, size_t length)
{
    if (mt_map_get(&printed->lines, digest))
        return;
    followed_line *line = mt_map_obtain(&printed->lines, digest, sizeof *line);
    memcpy(line->start, text, MT_MIN(length, QUOTED_BYTES));
    *MT_PUSH(&printed->line_order) = line;
}

/* Returns the digest of the whole. */
static uint64_t add_lines(mt_printed *printed, mt_remedy_set remedies, const char *text,
                          size_t size_bytes)
{
    uint64_t whole = MT_EMPTY_DIGEST;
    uint64_t digest = MT_EMPTY_DIGEST;
    for (size_t at = 0, start = 0; at < size_bytes; at++) {
        whole = mt_digest_add(whole, (unsigned char)text[at]);
        digest = mt_digest_add(digest, (unsigned char)text[at]);
        if (text[at] != '\n' && at + 1 < size_bytes)
            continue;
        if (printed->plain_runs == 0 && size_bytes - at <= FOLLOWED_BYTES)
            follow(printed, digest, text + start, at - start + (text[at] != '\n'));
        followed_line *line = mt_map_get(&printed->lines, digest);
        if (line) {
            line->printed_by |= printed->sets[remedies].slot_bit;
            line->plain_runs += !remedies && line->plain_runs == printed->plain_runs;
        }
        digest = MT_EMPTY_DIGEST;
        start = at + 1;
    }
    return whole;
}

bool mt_printed_add(mt_printed *printed, mt_remedy_set remedies, int file, mt_error *error)
{
    off_t size_bytes = lseek(file, 0, SEEK_END);
    if (!printed->sets[remedies].slot_bit)
        printed->sets[remedies].slot_bit = UINT32_C(1) << printed->slot_count++;
    uint64_t digest = MT_EMPTY_DIGEST;
    if (size_bytes != 0) {
        char *text = mmap(NULL, (size_t)size_bytes, PROT_READ, MAP_PRIVATE, file, 0);
        if (text == MAP_FAILED)
            return mt_fail(error, "cannot read the program's output: %s", strerror(errno));
        digest = add_lines(printed, remedies, text, (size_t)size_bytes);
        munmap(text, (size_t)size_bytes);
    }
    if (!remedies && printed->plain_runs++ == 0)
        printed->digest = digest;
    printed->sets[remedies].has_changed |= digest != printed->digest;
    return true;
}

bool mt_printed_varies(const mt_printed *printed)
{
    return printed->sets[0].has_changed;
}

char *mt_printed_change(const mt_printed *printed, mt_remedy_set remedies)
{
    for (size_t i = 0; i < printed->line_order.count; i++) {
        const followed_line *line = printed->line_order.items[i];
        if (line->plain_runs == printed->plain_runs &&
            !(line->printed_by & printed->sets[remedies].slot_bit))
            return mt_format("standard output lacks a line of every plain run: %s", line->start);
    }
    return printed->sets[remedies].has_changed && !mt_printed_varies(printed)
               ? mt_format("standard output changed")
               : NULL;
}
