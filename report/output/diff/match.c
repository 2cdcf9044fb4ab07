#include "report/output/diff/match.h"

#include "report/result/values.h"
#include "report/symbols/resolver.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* What may stay the same about a site. Each is a hash, and 0 where a site does not have it. */
typedef enum {
    FILE_NAME,  /* without its folder; without line data, the module's */
    FUNCTION,   /* sites without one are alike in that */
    NAMED,      /* the function again, but 0 for a site without one */
    TEXT,       /* of its line, less white space */
    NEIGHBOURS, /* the text of the lines around it */
    POSITION,   /* the line; without line data, the offset */
    TRAFFIC,    /* how many copies and bytes */
    VOLUME,     /* how many bytes */
    COPIES,     /* that it copies at all */
    NO_TEXT,    /* that its source is not at hand */
    TRAIT_COUNT
} trait;

#define HAS(NAME) (1U << (NAME))
#define SCOPE (HAS(FILE_NAME) | HAS(FUNCTION))

/* Surest first; each takes the sites that those before it left. Sites that are alike in all of a
 * test's traits pair up in the order of their lines, if both runs have as many of them. A bare line
 * number comes late: after an insertion it belongs to another call. */
static const struct {
    const char *name;
    unsigned traits;
} tests[] = {
    {"source", SCOPE | HAS(TEXT) | HAS(NEIGHBOURS)},
    {"source", SCOPE | HAS(TEXT)},
    {"source", SCOPE | HAS(TEXT) | HAS(TRAFFIC)},
    {"source", SCOPE | HAS(TEXT) | HAS(NEIGHBOURS) | HAS(POSITION)},
    {"source", HAS(FILE_NAME) | HAS(TEXT)},
    {"source", HAS(NAMED) | HAS(TEXT)},
    {"neighbours", SCOPE | HAS(NEIGHBOURS)},
    {"traffic", SCOPE | HAS(TRAFFIC)},
    {"traffic", SCOPE | HAS(VOLUME)},
    {"source", SCOPE | HAS(TEXT) | HAS(POSITION)},
    {"order", SCOPE | HAS(COPIES)},
    {"order", SCOPE | HAS(NO_TEXT)},
    {"position", SCOPE | HAS(POSITION) | HAS(COPIES)},
    {"position", SCOPE | HAS(POSITION) | HAS(NO_TEXT)},
    {"traffic", HAS(NAMED) | HAS(TRAFFIC)},
    {"traffic", HAS(TRAFFIC)},
};

typedef struct {
    json_t *row;
    bool is_new;
    bool paired;
    const char *file;
    double position;
    uint64_t traits[TRAIT_COUNT];
    uint64_t key; /* in the test at hand; 0 if it takes no part */
} candidate;

static void read_source(candidate *site)
{
    double line = mt_json_number_at(site->row, "source_first_line");
    for (const char *at = mt_json_text_at(site->row, "source"); *at; at++) {
        uint64_t *hash = &site->traits[line == site->position ? TEXT : NEIGHBOURS];
        if (*at == '\n')
            line++;
        else if (!isspace((unsigned char)*at))
            *hash = mt_key(*hash, (unsigned char)*at);
    }
    site->traits[NO_TEXT] = !site->traits[TEXT];
}

static candidate describe(json_t *row, bool is_new)
{
    const json_t *site = json_object_get(row, "site");
    bool has_line = mt_json_number_at(site, "line") > 0;
    const char *function = mt_json_text_at(site, "function");
    const char *position_key = has_line ? "line" : "offset";
    uint64_t copies = mt_json_count_at(row, "copies");
    uint64_t bytes = mt_json_count_at(row, "bytes");
    candidate result = {.row = row,
                        .is_new = is_new,
                        .file = mt_json_text_at(site, has_line ? "file" : "module"),
                        .position = fmax(mt_json_number_at(site, position_key), 0)};
    result.traits[FILE_NAME] = mt_text_key(basename(result.file), 1);
    result.traits[FUNCTION] = mt_text_key(function, 1);
    result.traits[NAMED] = *function ? mt_text_key(function, 1) : 0;
    result.traits[POSITION] = mt_json_count_at(site, position_key) + 1;
    /* An imported site may have neither, and is then known by its name. */
    if (json_is_null(json_object_get(site, position_key)))
        result.traits[POSITION] = result.traits[FUNCTION];
    result.traits[TRAFFIC] = mt_key(copies, bytes);
    result.traits[VOLUME] = bytes;
    result.traits[COPIES] = copies > 0;
    read_source(&result);
    return result;
}

static uint64_t key_of(const candidate *site, unsigned traits)
{
    uint64_t key = 1;
    for (int i = 0; i < TRAIT_COUNT; i++) {
        if (!(traits & HAS(i)))
            continue;
        if (site->paired || !site->traits[i])
            return 0;
        key = mt_key(key, site->traits[i]);
    }
    return key;
}

static int compare_candidates(const void *left, const void *right)
{
    const candidate *a = left;
    const candidate *b = right;
    if (a->key != b->key)
        return a->key < b->key ? -1 : 1;
    if (a->is_new != b->is_new)
        return a->is_new - b->is_new;
    int by_file = strcmp(a->file, b->file);
    return by_file ? by_file : (a->position > b->position) - (a->position < b->position);
}

/* Returns how many pairs it added. */
static size_t apply_test(size_t test, candidate *sites, size_t count, mt_site_pair *pairs)
{
    for (size_t i = 0; i < count; i++)
        sites[i].key = key_of(&sites[i], tests[test].traits);
    qsort(sites, count, sizeof *sites, compare_candidates);
    size_t added = 0;
    for (size_t first = 0, end = 0; first < count; first = end) {
        size_t old_count = 0;
        for (; end < count && sites[end].key == sites[first].key; end++)
            old_count += !sites[end].is_new;
        if (!sites[first].key || end - first != 2 * old_count)
            continue;
        for (size_t i = first, j = first + old_count; j < end; i++, j++) {
            pairs[added++] = (mt_site_pair){sites[i].row, sites[j].row, tests[test].name};
            sites[i].paired = sites[j].paired = true;
        }
    }
    return added;
}

mt_site_pair *mt_match_sites(const json_t *old_rows, const json_t *new_rows, size_t *pair_count)
{
    size_t old_count = json_array_size(old_rows);
    size_t count = old_count + json_array_size(new_rows);
    candidate *sites = mt_allocate(count * sizeof *sites);
    for (size_t i = 0; i < count; i++)
        sites[i] = i < old_count ? describe(json_array_get(old_rows, i), false)
                                 : describe(json_array_get(new_rows, i - old_count), true);
    mt_site_pair *pairs = mt_allocate(count * sizeof *pairs);
    *pair_count = 0;
    for (size_t test = 0; test < MT_COUNT_OF(tests); test++)
        *pair_count += apply_test(test, sites, count, pairs + *pair_count);
    for (size_t i = 0; i < count; i++) {
        if (!sites[i].paired)
            pairs[(*pair_count)++] = sites[i].is_new ? (mt_site_pair){.new_row = sites[i].row}
                                                     : (mt_site_pair){.old_row = sites[i].row};
    }
    free(sites);
    return pairs;
}
