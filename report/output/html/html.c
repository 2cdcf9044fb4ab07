#include "report/output/html/html.h"

#include "report/output/embedded.h"
#include "report/result/values.h"

#include <string.h>

enum {
    /* For all of the result but its charts, which have budgets of their own. */
    MAX_RESULT_BYTES = 1500000,
    MAX_ROWS = 512,
    MAX_TEXT_BYTES = 2048,
    MIN_ROWS = 4,
    DUMP_FLAGS = JSON_COMPACT | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(6),
};

typedef struct {
    FILE *out; /* NULL: only count */
    size_t size_bytes;
} sink;

/* Only a "<" can end a script element, and JSON has one only inside strings. */
static int put_json(const char *text, size_t size_bytes, void *context)
{
    static const char escape[] = "\\u003c";
    sink *to = context;
    for (size_t i = 0; i < size_bytes; i++) {
        to->size_bytes += text[i] == '<' ? sizeof escape - 1 : 1;
        if (to->out && text[i] == '<')
            fputs(escape, to->out);
        else if (to->out)
            putc_unlocked(text[i], to->out);
    }
    return 0;
}

size_t mt_page_bytes(const json_t *value)
{
    sink counter = {0};
    json_dump_callback(value, put_json, &counter, DUMP_FLAGS | JSON_ENCODE_ANY);
    return counter.size_bytes;
}

/* Lists have their most important rows first. */
static void cut(json_t *value, size_t max_rows)
{
    if (json_string_length(value) > MAX_TEXT_BYTES) {
        json_t *shorter =
            mt_json_take_text(mt_format("%.*s...", MAX_TEXT_BYTES, json_string_value(value)));
        json_string_set(value, json_string_value(shorter));
        json_decref(shorter);
    }
    while (json_array_size(value) > max_rows)
        json_array_remove(value, json_array_size(value) - 1);
    for (size_t i = 0; i < json_array_size(value); i++)
        cut(json_array_get(value, i), max_rows);
    for (void *at = json_object_iter(value); at; at = json_object_iter_next(value, at))
        cut(json_object_iter_value(at), max_rows);
}

static void fit(json_t *result)
{
    /* The page counts the rows that it does not show. */
    json_t *lengths = json_object();
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach(result, key, value)
    {
        if (json_is_array(value))
            json_object_set_new(lengths, key, mt_json_count(json_array_size(value)));
    }
    json_object_set_new(result, "lengths", lengths);

    cut(result, MAX_ROWS);
    for (size_t rows = MAX_ROWS / 2; rows >= MIN_ROWS && mt_page_bytes(result) > MAX_RESULT_BYTES;
         rows /= 2)
        cut(result, rows);
}

/* Writes the page up to a placeholder, and returns what follows it. */
static const char *put_until(FILE *out, const char *page, const char *placeholder)
{
    const char *found = strstr(page, placeholder);
    fwrite(page, 1, (size_t)(found - page), out);
    return found + strlen(placeholder);
}

void mt_render_html(FILE *out, json_t *result)
{
    json_t *charts = json_incref(json_object_get(result, "charts"));
    json_object_del(result, "charts");
    fit(result);
    json_object_set_new(result, "charts", charts);

    const char *rest = put_until(out, mt_embedded_page, "/* STYLE */");
    fputs(mt_embedded_style, out);
    rest = put_until(out, rest, "\"RESULT\"");
    json_dump_callback(result, put_json, &(sink){.out = out}, DUMP_FLAGS);
    rest = put_until(out, rest, "/* SCRIPT */");
    fputs(mt_embedded_script, out);
    fputs(rest, out);
}
