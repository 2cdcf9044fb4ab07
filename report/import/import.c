#include "report/import/import.h"

#include "report/import/convert.h"
#include "report/import/files.h"
#include "report/import/nsys.h"
#include "report/import/torch.h"
#include "report/shell.h"
#include "report/text.h"

#include <endian.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    HEAD_BYTES = 16384,
    APPLICATION_ID_AT = 68, /* in an SQLite file */
};

typedef struct {
    char text[HEAD_BYTES + 1];
    size_t size_bytes;
    bool is_gzipped;
    mt_error problem; /* "" if it could be read */
} file_head;

static void read_head(const char *path, file_head *head)
{
    struct stat status;
    *head = (file_head){0};
    gzFile input = stat(path, &status) == 0 && S_ISREG(status.st_mode)
                       ? mt_input_open(path, &head->problem)
                       : NULL;
    if (!input)
        return;
    int got = mt_input_read(input, path, head->text, HEAD_BYTES, &head->problem);
    head->size_bytes = (size_t)MT_MAX(got, 0);
    head->is_gzipped = !gzdirect(input);
    gzclose(input);
}

static bool starts_with(const file_head *head, const char *start)
{
    return strncmp(head->text, start, strlen(start)) == 0;
}

/* The first character of a JSON text. */
static char opening_of(const file_head *head)
{
    const char *text = head->text + mt_bom_bytes(head->text, head->size_bytes);
    return text[strspn(text, " \t\r\n")];
}

static bool is_own_database(const file_head *head)
{
    uint32_t id = 0;
    memcpy(&id, head->text + APPLICATION_ID_AT, sizeof id);
    return be32toh(id) == MT_DATABASE_ID;
}

static mt_input_kind kind_of(const file_head *head)
{
    if (starts_with(head, MT_MAGIC))
        return head->is_gzipped ? MT_INPUT_GZIPPED_TRACE : MT_INPUT_OTHER;
    if (starts_with(head, "SQLite format 3"))
        return is_own_database(head) ? MT_INPUT_OTHER : MT_INPUT_SQLITE;
    if (starts_with(head, "NVIDIA Tegra Profiler Report"))
        return MT_INPUT_NSYS_REPORT;
    /* That is memtrace's own export for Perfetto. */
    if (starts_with(head, "{\"otherData\":{\"filter\":"))
        return MT_INPUT_OTHER;
    /* A tool that sorts the keys puts the schema's version late, and the GPUs first. */
    bool is_chrome = opening_of(head) == '{'
                         ? strstr(head->text, "\"schemaVersion\"") ||
                               strstr(head->text, "\"deviceProperties\"") ||
                               strstr(head->text, "\"traceEvents\"")
                         : opening_of(head) == '[' && strstr(head->text, "\"ph\"");
    return is_chrome ? MT_INPUT_CHROME_JSON : MT_INPUT_OTHER;
}

mt_input_kind mt_input_kind_of(const char *path, mt_file_header *header)
{
    file_head head;
    read_head(path, &head);
    mt_input_kind kind = kind_of(&head);
    if (header && kind == MT_INPUT_GZIPPED_TRACE)
        memcpy(header, head.text, sizeof *header);
    return kind;
}

static bool tell_to_export(const char *path, mt_error *error)
{
    const char *dot = strrchr(basename(path), '.');
    char *export = mt_format("%.*s.sqlite", (int)(dot ? (size_t)(dot - path) : strlen(path)), path);
    char *words[] = {"nsys", "export", "--type", "sqlite", "--output", export, (char *)path, NULL};
    char *command = mt_shell_line((char *[]){NULL}, words);
    mt_fail(error,
            "%s: only Nsight Systems reads its own reports; export this one, and give memtrace the "
            "result: %s",
            path, command);
    free(command);
    free(export);
    return false;
}

static mt_trace *open_gzipped(const char *path, mt_error *error)
{
    int fd = mt_temporary_file(NULL, error);
    if (fd < 0)
        return NULL;
    if (mt_input_unzip(path, fd, error))
        return mt_temporary_trace(fd, path, error);
    close(fd);
    return NULL;
}

static bool import(const char *path, void (*read_profile)(mt_profile *), mt_opened *opened,
                   mt_error *error)
{
    mt_profile *profile = mt_profile_new(path);
    read_profile(profile);
    mt_binaries *binaries = mt_binaries_new(profile);
    for (size_t i = 0; !profile->failed && i < profile->processes.count; i++) {
        const mt_profiled *process = profile->processes.items[i];
        mt_trace *trace = process->uses_cuda ? mt_convert(profile, binaries, process) : NULL;
        if (trace)
            *MT_PUSH(&opened->traces) = trace;
    }
    mt_binaries_close(binaries);
    bool ok = !profile->failed;
    for (size_t i = 0; ok && i < profile->notes.count; i++)
        *MT_PUSH(&opened->notes) = mt_format("%s", profile->notes.items[i]);
    if (!ok) {
        *error = profile->error;
        for (size_t i = 0; i < opened->traces.count; i++)
            mt_trace_close(opened->traces.items[i]);
        free(opened->traces.items);
        *opened = (mt_opened){0};
    }
    mt_profile_free(profile);
    return ok;
}

/* The trace reader has the words for a file that is missing, empty or a damaged trace. */
static mt_trace *open_other(const char *path, const file_head *head, mt_error *error)
{
    if (head->problem.text[0])
        *error = head->problem;
    else if (starts_with(head, "\xff\xfe") || starts_with(head, "\xfe\xff"))
        mt_fail(error, "%s: the file is UTF-16 text; save it as UTF-8", path);
    else if (head->is_gzipped || strncmp(head->text, MT_MAGIC, MT_MIN(head->size_bytes, 8)) != 0)
        mt_fail(error,
                "%s: not a memtrace trace, an SQLite export of Nsight Systems or a JSON trace of "
                "torch.profiler",
                path);
    else
        return mt_trace_open(path, error);
    return NULL;
}

bool mt_input_open_traces(const char *path, mt_opened *opened, mt_error *error)
{
    *opened = (mt_opened){0};
    file_head head;
    read_head(path, &head);
    mt_input_kind kind = kind_of(&head);
    if (kind == MT_INPUT_NSYS_REPORT)
        return tell_to_export(path, error);
    if (kind == MT_INPUT_SQLITE || kind == MT_INPUT_CHROME_JSON)
        return import(path, kind == MT_INPUT_SQLITE ? mt_nsys_read : mt_torch_read, opened, error);
    mt_trace *trace =
        kind == MT_INPUT_GZIPPED_TRACE ? open_gzipped(path, error) : open_other(path, &head, error);
    if (trace)
        *MT_PUSH(&opened->traces) = trace;
    return trace != NULL;
}
