#include "report/reference/reference.h"

#include "report/containers.h"
#include "report/text.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    /* A real reference takes about 30 KiB, with at most 30 points a curve. */
    MAX_TEXT_BYTES = 1 << 20,
    MAX_POINTS = 256,
    MAX_NAME_BYTES = 255,
    MAX_LINK_FIGURE = 1024,
};

/* No case takes a quarter of an hour or a tebibyte. The bounds keep scaled times finite. */
#define MAX_NS 1e12
#define MAX_BYTES ((json_int_t)1 << 40)

#define REMEDY "; `memtrace calibrate` makes a new one"

typedef struct {
    mt_reference_point *points;
    size_t count;
} series;

struct mt_reference {
    json_t *document;
    mt_reference_machine machine;
    series plain[MT_CURVE_COUNT];
    series tracer_cost[MT_CURVE_COUNT];
};

#define NAME_OF(NAME, name) name,
static const char *const curve_names[MT_CURVE_COUNT] = {MT_CURVES(NAME_OF)};

const char *mt_curve_name(mt_curve curve)
{
    return curve_names[curve];
}

/* NULL, or what is wrong with the list. */
static const char *read_series(json_t *list, series *out)
{
    if (!json_is_array(list) || json_array_size(list) > MAX_POINTS)
        return "is not a list of at most 256 points";
    out->points = mt_allocate((json_array_size(list) + 1) * sizeof *out->points);
    json_int_t previous_bytes = -1;
    for (; out->count < json_array_size(list); out->count++) {
        mt_reference_point *point = &out->points[out->count];
        json_int_t bytes;
        if (json_unpack(json_array_get(list, out->count), "[IFF]", &bytes, &point->ns,
                        &point->spread_ns) != 0)
            return "has a point that is not [bytes, ns, spread_ns]";
        if (bytes <= previous_bytes || bytes > MAX_BYTES)
            return "has sizes that are out of order or out of range";
        if (point->ns <= 0 || point->ns > MAX_NS || point->spread_ns < 0 ||
            point->spread_ns > MAX_NS)
            return "has a time that is out of range";
        point->bytes = (uint64_t)bytes;
        previous_bytes = bytes;
    }
    return NULL;
}

/* Curves with names that this version does not know are left in the document, unread. */
static bool read_curves(json_t *curves, series out[MT_CURVE_COUNT], const char *origin,
                        mt_error *error)
{
    for (size_t curve = 0; curve < MT_CURVE_COUNT; curve++) {
        json_t *list = json_object_get(curves, curve_names[curve]);
        const char *fault = list ? read_series(list, &out[curve]) : NULL;
        if (fault)
            return mt_fail(error, "%s: the reference's curve %s %s" REMEDY, origin,
                           curve_names[curve], fault);
    }
    return true;
}

static bool is_link_figure(json_int_t figure)
{
    return figure >= 0 && figure <= MAX_LINK_FIGURE;
}

static bool read_machine(json_t *document, mt_reference_machine *machine)
{
    json_int_t driver_version;
    json_int_t link[4] = {0};
    int shared_memory = 0;
    if (json_unpack(document, "{s:{s:s, s:s, s:I, s?b, s?I, s?I, s?I, s?I}}", "machine", "gpu",
                    &machine->gpu, "cpu", &machine->cpu, "driver_version", &driver_version,
                    "shared_memory", &shared_memory, "link_generation", &link[0], "link_width",
                    &link[1], "max_link_generation", &link[2], "max_link_width", &link[3]) != 0)
        return false;
    for (size_t i = 0; i < MT_COUNT_OF(link); i++)
        if (!is_link_figure(link[i]))
            return false;
    machine->driver_version = driver_version;
    machine->shared_memory = shared_memory;
    machine->bundled = json_is_true(json_object_get(document, "bundled"));
    machine->busy = json_is_true(json_object_get(document, "busy"));
    machine->link_generation = (int)link[0];
    machine->link_width = (int)link[1];
    machine->max_link_generation = (int)link[2];
    machine->max_link_width = (int)link[3];
    return strlen(machine->gpu) <= MAX_NAME_BYTES && strlen(machine->cpu) <= MAX_NAME_BYTES;
}

/* A curve whose only point is at size 0 is constant. */
static double interpolate(const series *curve, uint64_t bytes)
{
    if (curve->count == 0)
        return NAN;
    const mt_reference_point *last = &curve->points[curve->count - 1];
    if (bytes >= last->bytes)
        return last->bytes > 0 ? last->ns * ((double)bytes / (double)last->bytes) : last->ns;
    const mt_reference_point *above = curve->points;
    while (above->bytes < bytes)
        above++;
    if (above == curve->points)
        return above->ns;
    const mt_reference_point *below = above - 1;
    const double share = (double)(bytes - below->bytes) / (double)(above->bytes - below->bytes);
    return below->ns + share * (above->ns - below->ns);
}

/* Turns traced times into what the tracer adds to them. */
static void subtract_plain(series *traced, const series *plain)
{
    if (plain->count == 0)
        traced->count = 0;
    for (size_t i = 0; i < traced->count; i++) {
        mt_reference_point *point = &traced->points[i];
        point->ns = fmax(0, point->ns - interpolate(plain, point->bytes));
    }
}

static bool costs_per_fault(size_t curve)
{
    return curve == MT_CURVE_MANAGED_DEMAND || curve == MT_CURVE_MANAGED_HOST_DEMAND ||
           curve == MT_CURVE_MANAGED_ROUND_DEMAND;
}

static int compare_times(const void *first, const void *second)
{
    const double a = ((const mt_reference_point *)first)->ns;
    const double b = ((const mt_reference_point *)second)->ns;
    return (a > b) - (a < b);
}

/* A cost per call is the same at every size, and each point is a noisy difference. */
static void keep_median(series *cost)
{
    if (cost->count == 0)
        return;
    qsort(cost->points, cost->count, sizeof *cost->points, compare_times);
    cost->points[0] = (mt_reference_point){.ns = cost->points[cost->count / 2].ns};
    cost->count = 1;
}

static bool read_document(mt_reference *reference, const char *origin, mt_error *error)
{
    json_t *document = reference->document;
    const json_t *schema = json_object_get(document, "memtrace_reference");
    json_t *curves = json_object_get(document, "curves");
    json_t *traced = json_object_get(document, "traced");
    if (json_integer_value(schema) > MT_REFERENCE_SCHEMA)
        return mt_fail(error, "%s: a newer memtrace wrote this reference" REMEDY, origin);
    if (json_integer_value(schema) != MT_REFERENCE_SCHEMA || !json_is_object(curves) ||
        (traced && !json_is_object(traced)))
        return mt_fail(error, "%s: not a memtrace reference" REMEDY, origin);
    if (!read_machine(document, &reference->machine))
        return mt_fail(error, "%s: the reference's description of its machine is damaged" REMEDY,
                       origin);
    if (!read_curves(curves, reference->plain, origin, error) ||
        !read_curves(traced, reference->tracer_cost, origin, error))
        return false;
    for (size_t curve = 0; curve < MT_CURVE_COUNT; curve++) {
        subtract_plain(&reference->tracer_cost[curve], &reference->plain[curve]);
        if (!costs_per_fault(curve))
            keep_median(&reference->tracer_cost[curve]);
    }
    return true;
}

mt_reference *mt_reference_parse(const char *text, size_t size_bytes, const char *origin,
                                 mt_error *error)
{
    if (size_bytes > MAX_TEXT_BYTES) {
        mt_fail(error, "%s: not a memtrace reference, which is at most 1 MiB" REMEDY, origin);
        return NULL;
    }
    json_error_t syntax;
    const size_t start = mt_bom_bytes(text, size_bytes);
    json_t *document =
        json_loadb(text + start, size_bytes - start, JSON_REJECT_DUPLICATES, &syntax);
    if (!document) {
        /* Jansson's own message quotes the input, which could hold terminal controls. */
        mt_fail(error, "%s: not a memtrace reference: bad JSON at line %d, column %d" REMEDY,
                origin, syntax.line, syntax.column);
        return NULL;
    }
    mt_reference *reference = mt_allocate(sizeof *reference);
    reference->document = document;
    if (!read_document(reference, origin, error)) {
        mt_reference_free(reference);
        return NULL;
    }
    return reference;
}

mt_reference *mt_reference_load(const char *path, mt_error *error)
{
    FILE *file = fopen(path, "re");
    if (!file) {
        mt_fail(error, "%s: cannot open the reference: %s" REMEDY, path, strerror(errno));
        return NULL;
    }
    char *text = mt_allocate(MAX_TEXT_BYTES + 1);
    const size_t size_bytes = fread(text, 1, MAX_TEXT_BYTES + 1, file);
    mt_reference *reference = NULL;
    if (ferror(file))
        mt_fail(error, "%s: cannot read the reference: %s" REMEDY, path, strerror(errno));
    else
        reference = mt_reference_parse(text, size_bytes, path, error);
    free(text);
    fclose(file);
    return reference;
}

void mt_reference_free(mt_reference *reference)
{
    if (!reference)
        return;
    for (size_t curve = 0; curve < MT_CURVE_COUNT; curve++) {
        free(reference->plain[curve].points);
        free(reference->tracer_cost[curve].points);
    }
    json_decref(reference->document);
    free(reference);
}

const mt_reference_machine *mt_reference_describe(const mt_reference *reference)
{
    return &reference->machine;
}

const mt_reference_point *mt_reference_points(const mt_reference *reference, mt_curve curve,
                                              size_t *count)
{
    *count = reference->plain[curve].count;
    return reference->plain[curve].points;
}

json_t *mt_reference_json(const mt_reference *reference)
{
    return reference->document;
}

double mt_reference_ns(const mt_reference *reference, mt_curve curve, uint64_t bytes)
{
    return interpolate(&reference->plain[curve], bytes);
}

double mt_reference_traced_ns(const mt_reference *reference, mt_curve curve, uint64_t bytes)
{
    return mt_reference_ns(reference, curve, bytes) +
           interpolate(&reference->tracer_cost[curve], bytes);
}
