/* Copies a packed trace without the paths and names of the machine that recorded it, so that it can
 * become test data. Usage: scrub IN OUT [FROM=TO]... replaces each FROM in every text. It also
 * leaves out the quoted source of libraries, which is not the project's to keep. */
#include "report/containers.h"
#include "report/symbols/resolver.h"
#include "trace/merge.h"
#include "trace/writer.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static char *replaced(const char *text, char **rules)
{
    char *result = mt_format("%s", "");
    while (*text) {
        char **rule = rules;
        while (*rule && strncmp(text, *rule, strcspn(*rule, "=")) != 0)
            rule++;
        mt_append(&result, "%.*s", *rule ? -1 : 1, *rule ? strchr(*rule, '=') + 1 : text);
        text += *rule ? strcspn(*rule, "=") : 1;
    }
    return result;
}

static bool quotes_a_library(const mt_definition *definition)
{
    return definition->type == MT_DEFINE_SOURCE && definition->numbers[0] == MT_PACKED_EXCERPT &&
           (strncmp(definition->texts[0], "/venv/", strlen("/venv/")) == 0 ||
            strncmp(definition->texts[0], "/usr/", strlen("/usr/")) == 0);
}

static bool copy_definition(mt_writer *writer, mt_definition definition, char **rules)
{
    const char *key = definition.type == MT_DEFINE_FACT ? definition.texts[0] : "";
    if (strcmp(key, MT_FACT_HOST) == 0 || strcmp(key, MT_FACT_UUID) == 0)
        definition.texts[1] = key;
    char *texts[MT_MAX_TEXTS] = {0};
    for (size_t i = 0; i < definition.text_count; i++)
        definition.texts[i] = texts[i] = replaced(definition.texts[i], rules);
    bool ok = quotes_a_library(&definition) || mt_writer_define(writer, &definition);
    for (size_t i = 0; i < MT_MAX_TEXTS; i++)
        free(texts[i]);
    return ok;
}

static bool copy_trace(mt_trace *trace, mt_writer *writer, char **rules, mt_error *error)
{
    bool ok = true;
    for (int type = 0; type < MT_DEFINE_COUNT; type++) {
        for (size_t i = 0; i < trace->definitions[type].count; i++)
            ok = ok && copy_definition(writer, trace->definitions[type].items[i], rules);
    }
    mt_merge *merge = mt_merge_open(trace, error);
    for (const mt_event *event = NULL; merge && ok && (event = mt_merge_next(merge));)
        ok = mt_writer_add(writer, event);
    if (!merge || !mt_merge_close(merge, error))
        return false;
    mt_writer_mark_alive(writer, trace->header.alive_ns);
    if (trace->header.end_ns)
        mt_writer_finish(writer, trace->header.end_ns);
    return ok || mt_fail(error, "the copy could not be written");
}

int main(int argc, char **argv)
{
    mt_error error = {"usage: scrub IN OUT [FROM=TO]..."};
    bool ok = argc >= 3;
    for (int i = 3; i < argc; i++)
        ok = ok && argv[i][0] != '=' && strchr(argv[i], '=');
    mt_trace *trace = ok ? mt_trace_open(argv[1], &error) : NULL;
    mt_writer *writer = NULL;
    if (trace) {
        const mt_file_header *header = &trace->header;
        mt_writer_options options = {header->run_id, header->pid, header->start_ns, header->wall_ns,
                                     0};
        writer = mt_writer_create(argv[2], &options, &error);
    }
    ok = writer && copy_trace(trace, writer, argv + 3, &error);
    if (writer)
        mt_writer_close(writer);
    mt_trace_close(trace);
    if (!ok)
        fprintf(stderr, "scrub: %s\n", error.text);
    return !ok;
}
