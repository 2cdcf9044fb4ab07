#include "report/reference/tables.h"

#include "report/containers.h"
#include "report/text.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>

#define KIB (UINT64_C(1) << 10)
#define MIB (UINT64_C(1) << 20)

/* Two calibrations differ by about this much, so a smaller gain may be noise. */
#define CLEAR_GAIN 0.05
/* The size and the reuse at which the kinds of memory are compared. */
#define KIND_BYTES (32 * MIB)
#define KIND_PASSES 10

enum {
    NAMED_UNSTEADY_POINTS = 4,
    LEAD_COLUMNS = 9,
    CELL_COLUMNS = 11,
};

typedef enum {
    AS_TIME,
    AS_RATE,
} cell_style;

typedef struct {
    const char *upper, *lower; /* the heading's two lines */
    mt_curve curve;
} column;

typedef struct {
    const char *title;
    cell_style style;
    const uint64_t *sizes; /* up to 0 */
    column columns[9];     /* up to a zeroed one */
} table;

static const uint64_t copy_sizes[] = {4, 4 * KIB, 64 * KIB, MIB, 16 * MIB, 256 * MIB, 0};
static const uint64_t block_sizes[] = {4 * KIB, 64 * KIB, MIB, 16 * MIB, 64 * MIB, 0};
static const uint64_t large_sizes[] = {64 * KIB, 2 * MIB, 32 * MIB, 0};
static const uint64_t round_sizes[] = {4 * KIB, 64 * KIB, 2 * MIB, 8 * MIB, 0};
static const uint64_t row_widths[] = {4, 16, 64, 256, 4 * KIB, 0};

static const table tables[] = {
    {"Time per copy, host to device (up) and back (down)",
     AS_TIME,
     copy_sizes,
     {{"pageable", "up", MT_CURVE_H2D_PAGEABLE_BLOCKING},
      {"pageable", "async up", MT_CURVE_H2D_PAGEABLE_ASYNC},
      {"pinned", "up", MT_CURVE_H2D_PINNED_BLOCKING},
      {"pinned", "async up", MT_CURVE_H2D_PINNED_ASYNC},
      {"pageable", "down", MT_CURVE_D2H_PAGEABLE_BLOCKING},
      {"pageable", "async down", MT_CURVE_D2H_PAGEABLE_ASYNC},
      {"pinned", "down", MT_CURVE_D2H_PINNED_BLOCKING},
      {"pinned", "async down", MT_CURVE_D2H_PINNED_ASYNC}}},
    {"Bandwidth of async copies",
     AS_RATE,
     large_sizes,
     {{"pageable", "up", MT_CURVE_H2D_PAGEABLE_ASYNC},
      {"pinned", "up", MT_CURVE_H2D_PINNED_ASYNC},
      {"pageable", "down", MT_CURVE_D2H_PAGEABLE_ASYNC},
      {"pinned", "down", MT_CURVE_D2H_PINNED_ASYNC},
      {"both ways,", "each", MT_CURVE_BOTH_WAYS},
      {"within", "the GPU", MT_CURVE_D2D},
      {"peer", "direct", MT_CURVE_PEER_DIRECT},
      {"peer", "staged", MT_CURVE_PEER_STAGED}}},
    {"Bandwidth of 2D copies, by row width",
     AS_RATE,
     row_widths,
     {{"pageable", "up", MT_CURVE_ROWS_H2D_PAGEABLE},
      {"pinned", "up", MT_CURVE_ROWS_H2D_PINNED},
      {"pageable", "down", MT_CURVE_ROWS_D2H_PAGEABLE},
      {"pinned", "down", MT_CURVE_ROWS_D2H_PINNED},
      {"packing", "on host", MT_CURVE_ROWS_HOST}}},
    {"Time to allocate and free, and to use fresh host pages",
     AS_TIME,
     block_sizes,
     {{"", "device", MT_CURVE_MALLOC},
      {"from a", "pool", MT_CURVE_MALLOC_POOLED},
      {"", "pinned", MT_CURVE_MALLOC_HOST},
      {"", "register", MT_CURVE_REGISTER},
      {"first", "touch", MT_CURVE_HOST_TOUCH},
      {"copy down", "to fresh", MT_CURVE_D2H_COLD},
      {"touch,", "huge pages", MT_CURVE_HOST_HUGE_TOUCH},
      {"copy down", "to huge", MT_CURVE_D2H_HUGE}}},
    {"Bandwidth of a kernel's pass over memory",
     AS_RATE,
     large_sizes,
     {{"device", "read", MT_CURVE_DEVICE_READ},
      {"zero-copy", "read", MT_CURVE_ZERO_COPY_READ},
      {"zero-copy", "re-read", MT_CURVE_ZERO_COPY_REREAD},
      {"zero-copy", "scattered", MT_CURVE_ZERO_COPY_READ_SCATTERED},
      {"zero-copy", "write", MT_CURVE_ZERO_COPY_WRITE},
      {"managed", "on demand", MT_CURVE_MANAGED_DEMAND},
      {"managed", "prefetch", MT_CURVE_MANAGED_PREFETCH},
      {"managed", "resident", MT_CURVE_MANAGED_RESIDENT}}},
    {"Time per round when a kernel and the CPU write managed memory in turn",
     AS_TIME,
     round_sizes,
     {{"", "on demand", MT_CURVE_MANAGED_ROUND_DEMAND},
      {"", "prefetch", MT_CURVE_MANAGED_ROUND_PREFETCH}}},
};

__attribute__((format(printf, 2, 3))) static void print_prose(FILE *out, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    char *text = mt_vformat(format, values);
    va_end(values);
    mt_put_wrapped(out, text, 0, 0, MT_MIN(mt_columns_of(out), MT_PAGE_COLUMNS));
    free(text);
}

/* A table with more cells in a row goes on below. */
static size_t cells_in_a_line(FILE *out)
{
    return (mt_columns_of(out) - LEAD_COLUMNS) / CELL_COLUMNS;
}

static void print_machine(FILE *out, const mt_reference_machine *machine)
{
    char *text = mt_format("%s, CUDA driver %" PRId64 ".%" PRId64, machine->gpu,
                           machine->driver_version / 1000, machine->driver_version % 1000 / 10);
    if (machine->shared_memory)
        mt_append(&text, ", shares memory with the CPU");
    else if (machine->link_generation)
        mt_append(&text, ", PCIe %d x%d under load (card and slot offer %d x%d)",
                  machine->link_generation, machine->link_width, machine->max_link_generation,
                  machine->max_link_width);
    print_prose(out, "%s", text);
    free(text);
    mt_put_safe(out, machine->cpu[0] ? machine->cpu : "CPU model not known");
    fputc('\n', out);
    if (machine->busy)
        fputs("Other work was using the GPU, so these figures are too slow.\n", out);
}

static int compare_doubles(const void *first, const void *second)
{
    const double a = *(const double *)first;
    const double b = *(const double *)second;
    return (a > b) - (a < b);
}

static void print_spread(FILE *out, const mt_reference *reference)
{
    MT_ARRAY(double) shares = {0};
    for (mt_curve curve = 0; curve < MT_CURVE_COUNT; curve++) {
        size_t count;
        const mt_reference_point *points = mt_reference_points(reference, curve, &count);
        for (size_t i = 0; i < count; i++)
            *MT_PUSH(&shares) = points[i].spread_ns / points[i].ns;
    }
    if (shares.count == 0)
        return;
    qsort(shares.items, shares.count, sizeof *shares.items, compare_doubles);
    print_prose(
        out,
        "Medians of %zu points. Spread (interquartile range): typically %.1f%%, under %.1f%% "
        "for nine in ten.",
        shares.count, 100 * shares.items[shares.count / 2],
        100 * shares.items[shares.count * 9 / 10]);
    free(shares.items);
}

static bool is_unsteady(const mt_reference_point *point)
{
    return point->spread_ns > MT_UNSTEADY_SHARE * point->ns;
}

static void print_unsteady(FILE *out, const mt_reference *reference)
{
    char *list = mt_format("%s", "");
    size_t total = 0;
    for (mt_curve curve = 0; curve < MT_CURVE_COUNT; curve++) {
        size_t count;
        const mt_reference_point *points = mt_reference_points(reference, curve, &count);
        for (size_t i = 0; i < count; i++) {
            if (is_unsteady(&points[i]) && total++ < NAMED_UNSTEADY_POINTS)
                mt_append(&list, "%s%s at %s (%.0f%%)", *list ? ", " : "", mt_curve_name(curve),
                          mt_bytes_text(points[i].bytes).text,
                          100 * points[i].spread_ns / points[i].ns);
        }
    }
    if (total > NAMED_UNSTEADY_POINTS)
        mt_append(&list, " and %zu more, which --all marks", total - NAMED_UNSTEADY_POINTS);
    char *text = mt_format("Unsteady, with a spread over %.0f%%: %s. Savings that rest on %s are "
                           "less sure.",
                           100 * MT_UNSTEADY_SHARE, list, total == 1 ? "it" : "them");
    if (total)
        print_prose(out, "%s", text);
    free(text);
    free(list);
}

static bool is_measured(const mt_reference *reference, mt_curve curve)
{
    return !isnan(mt_reference_ns(reference, curve, 0));
}

static void print_columns(FILE *out, const mt_reference *reference, const table *shown,
                          const column *const *columns, size_t count)
{
    fprintf(out, "%9s", "");
    for (size_t i = 0; i < count; i++)
        fprintf(out, " %10s", columns[i]->upper);
    fprintf(out, "\n%9s", "size");
    for (size_t i = 0; i < count; i++)
        fprintf(out, " %10s", columns[i]->lower);
    for (const uint64_t *size = shown->sizes; *size; size++) {
        fprintf(out, "\n%9s", mt_bytes_text(*size).text);
        for (size_t i = 0; i < count; i++) {
            const double ns = mt_reference_ns(reference, columns[i]->curve, *size);
            const mt_figure cell =
                shown->style == AS_RATE ? mt_rate_text((double)*size, ns) : mt_duration_text(ns);
            fprintf(out, " %10s", cell.text);
        }
    }
    fputc('\n', out);
}

static void print_table(FILE *out, const mt_reference *reference, const table *shown)
{
    const column *columns[MT_COUNT_OF(shown->columns)];
    size_t count = 0;
    for (const column *each = shown->columns; each->upper; each++)
        if (is_measured(reference, each->curve))
            columns[count++] = each;
    if (count == 0)
        return;
    fputc('\n', out);
    print_prose(out, "%s", shown->title);
    const size_t room = cells_in_a_line(out);
    for (size_t first = 0; first < count; first += room)
        print_columns(out, reference, shown, columns + first, MT_MIN(room, count - first));
}

static mt_figure tracer_cost_text(const mt_reference *reference, mt_curve curve, uint64_t bytes)
{
    return mt_duration_text(mt_reference_traced_ns(reference, curve, bytes) -
                            mt_reference_ns(reference, curve, bytes));
}

static void print_tracer_cost(FILE *out, const mt_reference *reference)
{
    if (isnan(mt_reference_traced_ns(reference, MT_CURVE_H2D_PINNED_BLOCKING, 0)))
        return;
    fputc('\n', out);
    print_prose(out,
                "The tracer adds %s to a blocking copy, %s to an async one and %s to a launch.",
                tracer_cost_text(reference, MT_CURVE_H2D_PINNED_BLOCKING, 4 * KIB).text,
                tracer_cost_text(reference, MT_CURVE_H2D_PINNED_ASYNC, 4 * KIB).text,
                tracer_cost_text(reference, MT_CURVE_LAUNCH, 0).text);
}

double mt_uses_to_repay_pinning(const mt_reference *reference, bool upload, uint64_t bytes)
{
    const double pageable_ns = mt_reference_ns(
        reference, upload ? MT_CURVE_H2D_PAGEABLE_BLOCKING : MT_CURVE_D2H_PAGEABLE_BLOCKING, bytes);
    const double pinned_ns = mt_reference_ns(
        reference, upload ? MT_CURVE_H2D_PINNED_BLOCKING : MT_CURVE_D2H_PINNED_BLOCKING, bytes);
    const double gain_ns = pageable_ns - pinned_ns;
    if (gain_ns <= CLEAR_GAIN * pageable_ns)
        return INFINITY;
    return floor(mt_reference_ns(reference, MT_CURVE_REGISTER, bytes) / gain_ns) + 1;
}

static void print_uses(FILE *out, const mt_reference *reference, const uint64_t *sizes,
                       size_t count)
{
    fprintf(out, "%9s", "size");
    for (size_t i = 0; i < count; i++)
        fprintf(out, " %10s", mt_bytes_text(sizes[i]).text);
    for (int upload = 1; upload >= 0; upload--) {
        fprintf(out, "\n%9s", upload ? "up" : "down");
        for (size_t i = 0; i < count; i++) {
            const double uses = mt_uses_to_repay_pinning(reference, upload, sizes[i]);
            if (isfinite(uses))
                fprintf(out, " %10.0f", uses);
            else
                fprintf(out, " %10s", isnan(uses) ? "-" : "never");
        }
    }
    fputc('\n', out);
}

static void print_pinning(FILE *out, const mt_reference *reference)
{
    static const uint64_t sizes[] = {4 * KIB, 16 * KIB, 64 * KIB, 256 * KIB,
                                     MIB,     4 * MIB,  16 * MIB, 256 * MIB};
    fputc('\n', out);
    print_prose(out, "Pinning a buffer with cudaHostRegister pays from this many copies");
    const size_t room = cells_in_a_line(out);
    for (size_t first = 0; first < MT_COUNT_OF(sizes); first += room)
        print_uses(out, reference, sizes + first, MT_MIN(room, MT_COUNT_OF(sizes) - first));
}

typedef struct {
    const char *name;
    mt_curve copy; /* MT_CURVE_COUNT for none */
    mt_curve first_pass, later_pass, sparse_pass;
} memory_kind;

/* Where all the data moves anyway, a sparse pass is counted as a whole one: it is small beside
 * the move. */
static const memory_kind kinds[] = {
    {"pageable, copied", MT_CURVE_H2D_PAGEABLE_BLOCKING, MT_CURVE_DEVICE_READ, MT_CURVE_DEVICE_READ,
     MT_CURVE_DEVICE_READ},
    {"pinned, copied", MT_CURVE_H2D_PINNED_BLOCKING, MT_CURVE_DEVICE_READ, MT_CURVE_DEVICE_READ,
     MT_CURVE_DEVICE_READ},
    {"zero-copy", MT_CURVE_COUNT, MT_CURVE_ZERO_COPY_READ, MT_CURVE_ZERO_COPY_REREAD,
     MT_CURVE_ZERO_COPY_SPARSE},
    {"managed", MT_CURVE_COUNT, MT_CURVE_MANAGED_DEMAND, MT_CURVE_MANAGED_RESIDENT,
     MT_CURVE_MANAGED_SPARSE},
    {"managed, prefetched", MT_CURVE_COUNT, MT_CURVE_MANAGED_PREFETCH, MT_CURVE_MANAGED_RESIDENT,
     MT_CURVE_MANAGED_PREFETCH},
};

typedef enum {
    USED_ONCE,
    REUSED,
    SPARSE,
    USE_COUNT
} use;

static double use_ns(const mt_reference *reference, const memory_kind *kind, use how)
{
    double ns = mt_reference_ns(reference, how == SPARSE ? kind->sparse_pass : kind->first_pass,
                                KIND_BYTES);
    if (kind->copy != MT_CURVE_COUNT)
        ns += mt_reference_ns(reference, kind->copy, KIND_BYTES);
    if (how == REUSED)
        ns += (KIND_PASSES - 1) * mt_reference_ns(reference, kind->later_pass, KIND_BYTES);
    return ns;
}

static const char *winner(const mt_reference *reference, use how)
{
    const char *name = "-";
    double best_ns = INFINITY;
    for (size_t i = 0; i < MT_COUNT_OF(kinds); i++) {
        const double ns = use_ns(reference, &kinds[i], how);
        if (ns < best_ns) {
            best_ns = ns;
            name = kinds[i].name;
        }
    }
    return name;
}

static void print_kinds(FILE *out, const mt_reference *reference)
{
    fputc('\n', out);
    print_prose(out, "Which kind of memory wins for %s that starts on the host, allocation aside",
                mt_bytes_text(KIND_BYTES).text);
    fprintf(out, "%-19s %19s %10s %2d times %19s", "", "used once", "reused", KIND_PASSES,
            "touched sparsely");
    for (size_t i = 0; i < MT_COUNT_OF(kinds); i++) {
        fprintf(out, "\n%-19s", kinds[i].name);
        for (use how = 0; how < USE_COUNT; how++)
            fprintf(out, " %19s", mt_duration_text(use_ns(reference, &kinds[i], how)).text);
    }
    fprintf(out, "\n%-19s", "fastest");
    for (use how = 0; how < USE_COUNT; how++)
        fprintf(out, " %19s", winner(reference, how));
    fputc('\n', out);
}

static void print_points(FILE *out, const mt_reference *reference)
{
    fprintf(out, "\n%-30s %9s %10s %7s %10s\n", "curve", "size", "median", "spread", "traced");
    for (mt_curve curve = 0; curve < MT_CURVE_COUNT; curve++) {
        size_t count;
        const mt_reference_point *points = mt_reference_points(reference, curve, &count);
        for (size_t i = 0; i < count; i++)
            fprintf(
                out, "%-30s %9s %10s %6.1f%% %10s%s\n", mt_curve_name(curve),
                mt_bytes_text(points[i].bytes).text, mt_duration_text(points[i].ns).text,
                100 * points[i].spread_ns / points[i].ns,
                mt_duration_text(mt_reference_traced_ns(reference, curve, points[i].bytes)).text,
                is_unsteady(&points[i]) ? "  unsteady" : "");
    }
}

void mt_reference_print_tables(FILE *out, const mt_reference *reference, bool every_point)
{
    print_machine(out, mt_reference_describe(reference));
    print_spread(out, reference);
    print_unsteady(out, reference);
    if (every_point)
        print_points(out, reference);
    for (size_t i = 0; i < MT_COUNT_OF(tables); i++)
        print_table(out, reference, &tables[i]);
    print_tracer_cost(out, reference);
    print_pinning(out, reference);
    print_kinds(out, reference);
}
