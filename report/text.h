/* Text for people: figures with their units, and names from a trace made harmless. Any thread. */
#ifndef MEMTRACE_REPORT_TEXT_H
#define MEMTRACE_REPORT_TEXT_H

#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

/* Returned by value, so `printf("%s", mt_bytes_text(n).text)` needs no buffer. The text lives to
 * the end of the full expression. */
typedef struct {
    char text[32];
} mt_figure;

/* Three significant digits at most. A figure that is not finite gives "-". */
mt_figure mt_bytes_text(uint64_t bytes);         /* 512 B, 24 MiB, 1.5 GiB */
mt_figure mt_duration_text(double ns);           /* 2.41 s, 0.64 s, 2.1 ms, 15 us, 300 ns */
mt_figure mt_rate_text(double bytes, double ns); /* 13.9 GB/s, 410 MB/s */
mt_figure mt_count_text(uint64_t count);         /* 100,000 */

/* A share as a percentage with this many decimals: 14%, 61.5%. */
mt_figure mt_percent_text(double share, int decimals);

/* "" for one, else "s". */
const char *mt_plural(uint64_t count);

/* The length of the byte order mark that editors on Windows put before UTF-8 text; 0 without one.
 */
size_t mt_bom_bytes(const char *text, size_t size_bytes);

/* A copy in which each byte that is not UTF-8 has become U+FFFD. The caller frees it. */
char *mt_valid_utf8(const char *text);

/* Writes one line's worth of untrusted text. Control characters, line breaks, bidirectional
 * overrides and bytes that are not UTF-8 appear as \x1b or \u202e. */
void mt_put_safe(FILE *out, const char *text);

/* The same into a string, which the caller frees. Text wider than `max_columns` loses its middle
 * to "..."; 0 means any width. */
char *mt_safe_text(const char *text, size_t max_columns);

/* The terminal columns that mt_put_safe fills. */
size_t mt_text_columns(const char *text);

enum {
    MT_PAGE_COLUMNS = 100, /* of text in a file or pipe, and the most that prose takes anywhere */
    MT_MIN_COLUMNS = 60,   /* in fewer, a table cannot keep its label and its main figures */
};

/* The width of the terminal that `out` is, at least MT_MIN_COLUMNS. COLUMNS overrides it, also for
 * a file or pipe. */
size_t mt_columns_of(FILE *out);

/* Writes untrusted prose safely, broken at spaces, and a final newline. The cursor is at `column`;
 * later lines start at `indent`. */
void mt_put_wrapped(FILE *out, const char *text, size_t column, size_t indent, size_t max_columns);

/* Writes one text field of a CSV row, as mt_put_safe would, quoted where needed. Text that a
 * spreadsheet would run as a formula gets a leading apostrophe. */
void mt_put_csv(FILE *out, const char *text);

#endif
