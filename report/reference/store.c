#include "report/reference/store.h"

#include "report/containers.h"
#include "report/reference/bundled.h"
#include "trace/codec.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    /* More than any one process can see. */
    MAX_DEVICES = 64,
    /* Enough digits for a time; more would only store noise. */
    SAVED_DIGITS = 6,
};

int mt_reference_machine_of(const mt_trace *trace, mt_reference_machine *machine)
{
    const char *cpu = mt_trace_fact(trace, MT_PROCESS, MT_FACT_CPU);
    *machine = (mt_reference_machine){
        .cpu = cpu ? cpu : "",
        .driver_version = mt_trace_fact_number(trace, MT_PROCESS, MT_FACT_DRIVER_VERSION, 0),
    };
    for (int device = 0; device < MAX_DEVICES; device++) {
        machine->gpu = mt_trace_fact(trace, device, MT_FACT_GPU);
        if (machine->gpu)
            return device;
    }
    return -1;
}

char *mt_reference_cache_folder(void)
{
    const char *cache = getenv("XDG_CACHE_HOME");
    if (cache && cache[0] == '/')
        return mt_format("%s/memtrace", cache);
    const char *home = getenv("HOME");
    return home && home[0] == '/' ? mt_format("%s/.cache/memtrace", home) : NULL;
}

/* The name is a hash, because the texts may come from a trace. */
char *mt_reference_cache_path(const mt_reference_machine *machine)
{
    char *folder = mt_reference_cache_folder();
    if (!folder)
        return NULL;
    char *key = mt_format("%s\n%s\n%" PRId64, machine->gpu, machine->cpu, machine->driver_version);
    char *path =
        mt_format("%s/reference-%016" PRIx64 ".json", folder, mt_checksum(key, strlen(key)));
    free(key);
    free(folder);
    return path;
}

mt_reference *mt_reference_cached(const mt_reference_machine *machine)
{
    char *path = mt_reference_cache_path(machine);
    mt_error unusable;
    mt_reference *reference = path ? mt_reference_load(path, &unusable) : NULL;
    free(path);
    return reference;
}

void mt_reference_write(FILE *out, const mt_reference *reference)
{
    json_dumpf(mt_reference_json(reference), out, JSON_COMPACT | JSON_REAL_PRECISION(SAVED_DIGITS));
    fputc('\n', out);
}

static bool write_file(const mt_reference *reference, const char *path)
{
    FILE *out = fopen(path, "we");
    if (!out)
        return false;
    mt_reference_write(out, reference);
    const bool written = !ferror(out);
    return fclose(out) == 0 && written;
}

bool mt_reference_save(const mt_reference *reference, const char *path, mt_error *error)
{
    char *temporary = mt_format("%s.%ld.tmp", path, (long)getpid());
    const bool saved = write_file(reference, temporary) && rename(temporary, path) == 0;
    if (!saved) {
        mt_fail(error, "%s: cannot write the reference: %s", path, strerror(errno));
        unlink(temporary);
    }
    free(temporary);
    return saved;
}

/* The last reference that was packed. NULL without an error if there is none. */
static mt_reference *packed_reference(const mt_trace *trace, mt_error *error)
{
    const mt_definition_list *pieces = &trace->definitions[MT_DEFINE_REFERENCE];
    if (pieces->count == 0)
        return NULL;
    size_t first = 0;
    for (size_t i = 0; i < pieces->count; i++)
        if (pieces->items[i].number_count > 0 && pieces->items[i].numbers[0] == 0)
            first = i;
    size_t size_bytes = 0;
    for (size_t i = first; i < pieces->count; i++)
        size_bytes += pieces->items[i].text_count > 0 ? strlen(pieces->items[i].texts[0]) : 0;
    char *text = mt_allocate(size_bytes + 1);
    char *end = text;
    for (size_t i = first; i < pieces->count; i++)
        if (pieces->items[i].text_count > 0)
            end = stpcpy(end, pieces->items[i].texts[0]);
    char *origin = mt_format("%s (packed reference; --reference FILE overrides it)", trace->path);
    mt_reference *reference = mt_reference_parse(text, size_bytes, origin, error);
    free(origin);
    free(text);
    return reference;
}

static mt_reference *bundled_reference(const char *gpu)
{
    for (const char *const *text = mt_bundled_references; *text; text++) {
        mt_error unusable;
        mt_reference *reference = mt_reference_parse(*text, strlen(*text), "bundled", &unusable);
        if (reference && strcmp(mt_reference_describe(reference)->gpu, gpu) == 0)
            return reference;
        mt_reference_free(reference);
    }
    return NULL;
}

mt_reference *mt_reference_for_trace(const mt_trace *trace, const char *override_path,
                                     const char **origin, mt_error *error)
{
    error->text[0] = '\0';
    if (override_path) {
        *origin = "the file given with --reference";
        return mt_reference_load(override_path, error);
    }

    *origin = "packed in the trace";
    mt_reference *packed = packed_reference(trace, error);
    if (error->text[0] || (packed && !mt_reference_describe(packed)->bundled))
        return packed;

    mt_reference_machine machine;
    const bool described = mt_reference_machine_of(trace, &machine) >= 0;
    mt_reference *cached = described ? mt_reference_cached(&machine) : NULL;
    if (cached) {
        *origin = "calibrated on this machine";
        mt_reference_free(packed);
        return cached;
    }

    *origin = "bundled, from another machine with the same GPU model";
    return packed || !described ? packed : bundled_reference(machine.gpu);
}
