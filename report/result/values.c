#include "report/result/values.h"

#include "report/text.h"

#include <math.h>
#include <stdlib.h>

json_t *mt_json_whole(double value)
{
    return fabs(value) < 0x1p62 ? json_integer(llround(value)) : json_null();
}

json_t *mt_json_count(uint64_t value)
{
    return json_integer((json_int_t)MT_MIN(value, (uint64_t)INT64_MAX));
}

json_t *mt_json_real(double value)
{
    return isfinite(value) ? json_real(value) : json_null();
}

json_t *mt_json_text(const char *text)
{
    if (!text)
        return json_null();
    char *valid = mt_valid_utf8(text);
    json_t *value = json_string(valid);
    free(valid);
    return value;
}

json_t *mt_json_take_text(char *text)
{
    json_t *value = mt_json_text(text);
    free(text);
    return value;
}

json_t *mt_json_frame(const mt_frame *frame)
{
    if (!frame)
        return json_null();
    return json_pack("{s:o, s:o, s:o, s:o, s:o}", "file",
                     mt_json_text(*frame->file ? frame->file : NULL), "line",
                     frame->line ? mt_json_count(frame->line) : json_null(), "function",
                     mt_json_text(*frame->function ? frame->function : NULL), "module",
                     mt_json_text(*frame->module ? frame->module : NULL), "offset",
                     mt_frame_has_offset(frame) ? mt_json_count(frame->offset) : json_null());
}

json_t *mt_json_site(const mt_site *site)
{
    if (!site)
        return json_null();
    json_t *object = mt_json_frame(&site->frame);
    json_object_set_new(object, "label", mt_json_text(site->label));
    return object;
}

json_t *mt_json_origin(const mt_sites *sites, size_t origin)
{
    return json_pack("{s:o, s:o, s:o}", "site", mt_json_site(mt_sites_origin_site(sites, origin)),
                     "library", mt_json_frame(mt_sites_origin_library(sites, origin)), "label",
                     mt_json_text(mt_sites_origin_label(sites, origin)));
}

json_t *mt_json_stack(mt_frames frames)
{
    json_t *stack = json_array();
    for (size_t i = 0; i < frames.count; i++)
        json_array_append_new(stack, mt_json_frame(&frames.items[i]));
    return stack;
}

void mt_json_add_context(json_t *object, const mt_site *site)
{
    json_object_set_new(object, "stack",
                        mt_json_stack((mt_frames){site->stack, site->stack_count}));
    json_object_set_new(object, "source", mt_json_text(*site->source ? site->source : NULL));
    json_object_set_new(object, "source_first_line",
                        *site->source ? mt_json_count(site->source_first_line) : json_null());
}

static void add_sentence(json_t *sentences, char *text)
{
    json_t *sentence = mt_json_take_text(text);
    bool is_new = true;
    for (size_t i = 0; i < json_array_size(sentences); i++)
        is_new = is_new && !json_equal(json_array_get(sentences, i), sentence);
    if (is_new)
        json_array_append(sentences, sentence);
    json_decref(sentence);
}

void mt_result_alert(json_t *result, char *text)
{
    add_sentence(json_object_get(result, "alerts"), text);
}

void mt_result_note(json_t *result, char *text)
{
    add_sentence(json_object_get(result, "notes"), text);
}

double mt_json_number_at(const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);
    return json_is_number(value) ? json_number_value(value) : NAN;
}

uint64_t mt_json_count_at(const json_t *object, const char *key)
{
    return (uint64_t)json_integer_value(json_object_get(object, key));
}

const char *mt_json_text_at(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

typedef struct {
    json_t *item;
    double keys[2];
    size_t position;
} sort_entry;

static int compare_entries(const void *left, const void *right)
{
    const sort_entry *a = left;
    const sort_entry *b = right;
    for (int i = 0; i < 2; i++) {
        if (a->keys[i] != b->keys[i])
            return a->keys[i] < b->keys[i] ? 1 : -1;
    }
    return a->position < b->position ? -1 : 1;
}

void mt_json_sort(json_t *array, const char *key, const char *second_key)
{
    size_t count = json_array_size(array);
    sort_entry *entries = mt_allocate(count * sizeof *entries);
    for (size_t i = 0; i < count; i++) {
        json_t *item = json_incref(json_array_get(array, i));
        entries[i] = (sort_entry){item,
                                  {fmax(mt_json_number_at(item, key), -INFINITY),
                                   fmax(mt_json_number_at(item, second_key), -INFINITY)},
                                  i};
    }
    qsort(entries, count, sizeof *entries, compare_entries);
    for (size_t i = 0; i < count; i++)
        json_array_set_new(array, i, entries[i].item);
    free(entries);
}

void mt_parallel_add(mt_parallel *times, size_t group, double ns)
{
    double *longest_ns = MT_AT(times, group);
    *longest_ns = fmax(*longest_ns, ns);
}

double mt_parallel_ns(const mt_parallel *times)
{
    double sum_ns = 0;
    for (size_t i = 0; i < times->count; i++)
        sum_ns += times->items[i];
    return sum_ns;
}
