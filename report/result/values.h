/* JSON values as every part of the result writes them. Each returns a new reference. */
#ifndef MEMTRACE_REPORT_RESULT_VALUES_H
#define MEMTRACE_REPORT_RESULT_VALUES_H

#include "report/containers.h"
#include "report/symbols/sites.h"

#include <jansson.h>

/* Rounded to a whole number; null if it is not finite. */
json_t *mt_json_whole(double value);
json_t *mt_json_count(uint64_t value);
/* Null if it is not finite. */
json_t *mt_json_real(double value);
/* Any bytes, as valid UTF-8; null for NULL. */
json_t *mt_json_text(const char *text);
/* The same for a text from mt_format, which it frees. */
json_t *mt_json_take_text(char *text);

/* file, line, function, module and offset; null for NULL. */
json_t *mt_json_frame(const mt_frame *frame);
/* An array of such frames. */
json_t *mt_json_stack(mt_frames frames);
/* file, line, function, module, offset and label; null for NULL. */
json_t *mt_json_site(const mt_site *site);
/* An object with "site", "library" and "label", to which a row adds its own fields. */
json_t *mt_json_origin(const mt_sites *sites, size_t origin);
/* Adds "stack", and "source" with "source_first_line", to an object. */
void mt_json_add_context(json_t *object, const mt_site *site);

/* Adds a sentence to the result's "alerts", which the report opens with, or to its "notes", unless
 * it is there already. Takes a text from mt_format. */
void mt_result_alert(json_t *result, char *text);
void mt_result_note(json_t *result, char *text);

/* The number at `key`; NAN if it is null or missing. */
double mt_json_number_at(const json_t *object, const char *key);
/* The whole number at `key`; 0 if it is null or missing. */
uint64_t mt_json_count_at(const json_t *object, const char *key);
/* The text at `key`; "" if it is null or missing. */
const char *mt_json_text_at(const json_t *object, const char *key);

/* Puts the largest first. Null counts as less than any number. */
void mt_json_sort(json_t *array, const char *key, const char *second_key);

/* A time over a run's processes: parallel ones count as their longest, and groups of them add up.
 * Zeroed at first; the caller frees `items`. */
typedef MT_ARRAY(double) mt_parallel;
void mt_parallel_add(mt_parallel *times, size_t group, double ns);
double mt_parallel_ns(const mt_parallel *times);

#endif
