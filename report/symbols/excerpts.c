#include "report/symbols/excerpts.h"

#include "report/symbols/sites.h"
#include "report/text.h"

#include <stdlib.h>
#include <string.h>

enum {
    /* Generated and minified files have lines that nobody wants in a report. */
    MAX_LINE_BYTES = 400,
    /* Start `i` is that of the line after the first (i + 1) * LINES_PER_START. */
    LINES_PER_START = 32,
};

/* Moves as close to the line as is known, and returns how many lines lie before that point. */
static uint64_t seek_before(FILE *file, const mt_line_starts *starts, uint64_t line)
{
    uint64_t known = MT_MIN((line - 1) / LINES_PER_START, starts->count);
    return known && fseek(file, starts->items[known - 1], SEEK_SET) == 0 ? known * LINES_PER_START
                                                                         : 0;
}

mt_excerpt mt_excerpt_read(FILE *file, mt_line_starts *starts, uint64_t line)
{
    uint64_t first_line = line > MT_SOURCE_CONTEXT_LINES ? line - MT_SOURCE_CONTEXT_LINES : 1;
    char text[(2 * MT_SOURCE_CONTEXT_LINES + 1) * (MAX_LINE_BYTES + 1) + 1] = "";
    char *at = text;
    char *row = NULL;
    size_t capacity = 0;
    uint64_t number = seek_before(file, starts, first_line);
    while (number < line + MT_SOURCE_CONTEXT_LINES && getline(&row, &capacity, file) >= 0) {
        if (++number > first_line)
            *at++ = '\n';
        if (number >= first_line)
            at = mempcpy(at, row, MT_MIN(strcspn(row, "\r\n"), MAX_LINE_BYTES));
        if (number == (starts->count + 1) * LINES_PER_START)
            *MT_PUSH(starts) = ftell(file);
    }
    free(row);
    return number >= line ? (mt_excerpt){mt_valid_utf8(text), first_line} : (mt_excerpt){0};
}
