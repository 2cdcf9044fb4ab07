#include "report/load/run.h"

#include "report/import/import.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

typedef struct {
    char *path;
    struct stat status;
    bool named; /* by the user, as opposed to found in a folder */
    bool readable;
    mt_file_header header;
    mt_input_kind kind;
} candidate;

typedef MT_ARRAY(candidate) candidate_list;

/* Takes the path. */
static void add_candidate(candidate_list *list, char *path, bool named)
{
    candidate file = {.path = path, .named = named};
    mt_error ignored;
    bool regular = stat(path, &file.status) == 0 && S_ISREG(file.status.st_mode);
    file.readable = regular && mt_trace_read_header(path, &file.header, &ignored);
    if (regular && !file.readable)
        file.kind = mt_input_kind_of(path, &file.header);
    file.readable |= file.kind == MT_INPUT_GZIPPED_TRACE;
    /* MEMTRACE_OUTPUT allows any name, so a trace is known by its content. */
    if (named || file.readable || file.kind || (regular && fnmatch("*.mtrace", path, 0) == 0))
        *MT_PUSH(list) = file;
    else
        free(path);
}

/* 0 for a trace, 1 for another tool's profile, and 2 for a report that needs exporting first. */
static int remoteness(const candidate *file)
{
    return file->kind == MT_INPUT_NSYS_REPORT ? 2 : file->kind && !file->readable;
}

/* Of the files from `first` on, keeps only the sort that comes closest to a trace. Exports often
 * lie beside their traces, and a report beside its export. */
static void keep_closest(candidate_list *list, size_t first, int most_remote)
{
    for (size_t i = first; i < list->count; i++)
        most_remote = MT_MIN(most_remote, remoteness(&list->items[i]));
    size_t kept = first;
    for (size_t i = first; i < list->count; i++) {
        if (remoteness(&list->items[i]) == most_remote)
            list->items[kept++] = list->items[i];
        else
            free(list->items[i].path);
    }
    list->count = kept;
}

static bool add_folder(candidate_list *list, const char *folder, mt_error *error)
{
    struct dirent **entries = NULL;
    int count = scandir(folder, &entries, NULL, alphasort);
    if (count < 0)
        return mt_fail(error, "%s: %s", folder, strerror(errno));
    const char *prefix = strcmp(folder, ".") == 0 ? "" : folder;
    const char *slash = *prefix && prefix[strlen(prefix) - 1] != '/' ? "/" : "";
    size_t first = list->count;
    for (int i = 0; i < count; i++) {
        add_candidate(list, mt_format("%s%s%s", prefix, slash, entries[i]->d_name), false);
        free(entries[i]);
    }
    free(entries);
    keep_closest(list, first, 2);
    return true;
}

static void free_candidates(candidate_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        free(list->items[i].path);
    free(list->items);
}

/* A file without a readable header may belong to the run, unless it was last written before. */
static void keep_run(candidate_list *list, uint64_t run_id)
{
    uint64_t start_ns = UINT64_MAX;
    for (size_t i = 0; i < list->count; i++) {
        if (list->items[i].readable && list->items[i].header.run_id == run_id)
            start_ns = MT_MIN(start_ns, list->items[i].header.wall_ns);
    }
    size_t kept = 0;
    for (size_t i = 0; i < list->count; i++) {
        candidate *file = &list->items[i];
        if (file->readable ? file->header.run_id == run_id
                           : (uint64_t)file->status.st_mtime >= start_ns / 1000000000)
            list->items[kept++] = *file;
        else
            free(file->path);
    }
    list->count = kept;
}

static void keep_newest_run(candidate_list *list)
{
    const mt_file_header *newest = NULL;
    for (size_t i = 0; i < list->count; i++) {
        const candidate *file = &list->items[i];
        if (file->readable && (!newest || file->header.wall_ns > newest->wall_ns))
            newest = &file->header;
    }
    if (newest)
        keep_run(list, newest->run_id);
}

static int compare_traces(const void *left, const void *right)
{
    const mt_trace *a = *(mt_trace *const *)left;
    const mt_trace *b = *(mt_trace *const *)right;
    int64_t a_rank = mt_trace_fact_number(a, MT_PROCESS, MT_FACT_RANK, INT64_MAX);
    int64_t b_rank = mt_trace_fact_number(b, MT_PROCESS, MT_FACT_RANK, INT64_MAX);
    if (a_rank != b_rank)
        return a_rank < b_rank ? -1 : 1;
    if (a->header.pid != b->header.pid)
        return a->header.pid < b->header.pid ? -1 : 1;
    return strcmp(a->path, b->path);
}

static bool are_copies(const mt_trace *a, const mt_trace *b)
{
    return a->header.run_id == b->header.run_id && a->header.pid == b->header.pid &&
           a->header.start_ns == b->header.start_ns && a->header.wall_ns == b->header.wall_ns &&
           mt_trace_fact_number(a, MT_PROCESS, MT_FACT_RANK, -1) ==
               mt_trace_fact_number(b, MT_PROCESS, MT_FACT_RANK, -1);
}

/* A copy may have been cut short, made while the program ran, or packed since. */
static bool holds_more(const mt_trace *a, const mt_trace *b)
{
    if (a->cut != b->cut)
        return b->cut;
    if (a->last_ns != b->last_ns)
        return a->last_ns > b->last_ns;
    if (a->event_bytes != b->event_bytes)
        return a->event_bytes > b->event_bytes;
    return a->header.chunk_count > b->header.chunk_count;
}

/* Takes the trace. Of two that record the same process, the run keeps the fuller. */
static void add_trace(mt_run *run, mt_trace *trace)
{
    for (size_t i = 0; i < run->traces.count; i++) {
        mt_trace *other = run->traces.items[i];
        if (!are_copies(trace, other))
            continue;
        mt_trace *kept = holds_more(trace, other) ? trace : other;
        mt_trace *copy = kept == trace ? other : trace;
        *MT_PUSH(&run->notes) =
            mt_format("left out %s, which is a copy of %s", copy->path, kept->path);
        run->traces.items[i] = kept;
        mt_trace_close(copy);
        return;
    }
    *MT_PUSH(&run->traces) = trace;
}

/* Takes the note. Each rank's profile may give the same one. */
static void add_note(mt_run *run, char *note)
{
    size_t at = 0;
    while (at < run->notes.count && strcmp(run->notes.items[at], note) != 0)
        at++;
    if (at == run->notes.count)
        *MT_PUSH(&run->notes) = note;
    else
        free(note);
}

/* Other tools' profiles have no id of their run, so only a rank that comes twice shows another. */
static size_t count_further_runs(const mt_run *run)
{
    mt_map counts = {0};
    size_t most = 1;
    for (size_t i = 0; i < run->traces.count; i++) {
        const mt_trace *trace = run->traces.items[i];
        int64_t rank = mt_trace_fact_number(trace, MT_PROCESS, MT_FACT_RANK, -1);
        if (rank >= 0 && mt_trace_fact(trace, MT_PROCESS, MT_FACT_IMPORTED)) {
            size_t *count = mt_map_obtain(&counts, (uint64_t)rank, sizeof *count);
            ++*count;
            most = MT_MAX(most, *count);
        }
    }
    mt_map_clear(&counts, free);
    return most - 1;
}

static mt_run *open_candidates(const candidate_list *list, mt_error *error)
{
    mt_run *run = mt_allocate(sizeof *run);
    mt_map files = {0};
    mt_map run_ids = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < list->count; i++) {
        candidate *file = &list->items[i];
        uint64_t identity = mt_key(file->status.st_dev, file->status.st_ino);
        if (mt_map_get(&files, identity))
            continue;
        mt_map_put(&files, identity, file);
        mt_opened opened;
        if (!mt_input_open_traces(file->path, &opened, error)) {
            ok = !file->named;
            run->unreadable_count++;
            *MT_PUSH(&run->notes) = mt_format("left out %s", error->text);
        }
        for (size_t j = 0; j < opened.traces.count; j++) {
            mt_trace *trace = opened.traces.items[j];
            mt_map_put(&run_ids, trace->header.run_id, file);
            add_trace(run, trace);
        }
        for (size_t j = 0; j < opened.notes.count; j++)
            add_note(run, opened.notes.items[j]);
        free(opened.traces.items);
        free(opened.notes.items);
    }
    run->run_count = run_ids.count + count_further_runs(run);
    mt_map_clear(&files, NULL);
    mt_map_clear(&run_ids, NULL);
    if (!ok || run->traces.count == 0) {
        mt_run_close(run);
        return NULL;
    }
    if (run->run_count > 1)
        *MT_PUSH(&run->notes) = mt_format("these %zu traces come from %zu separate runs and are "
                                          "taken together; name one run's files to see it alone",
                                          run->traces.count, run->run_count);
    qsort(run->traces.items, run->traces.count, sizeof(mt_trace *), compare_traces);
    return run;
}

static bool add_path(candidate_list *list, const char *path, mt_error *error)
{
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISDIR(status.st_mode)) {
        add_candidate(list, mt_format("%s", path), true);
        return true;
    }
    size_t count = list->count;
    return add_folder(list, path, error) &&
           (list->count > count ||
            mt_fail(error, "no trace in %s; record one with: memtrace run -- PROGRAM",
                    strcmp(path, ".") == 0 ? "this folder" : path));
}

mt_run *mt_run_open(const char *const *paths, size_t path_count, mt_error *error)
{
    candidate_list list = {0};
    bool ok = path_count > 0 || add_path(&list, ".", error);
    for (size_t i = 0; ok && i < path_count; i++)
        ok = add_path(&list, paths[i], error);
    size_t found_count = list.count;
    if (path_count == 0)
        keep_newest_run(&list);
    mt_run *run = ok ? open_candidates(&list, error) : NULL;
    if (run && list.count < found_count)
        *MT_PUSH(&run->notes) =
            mt_format("reading the newest run here (%s%s); name older traces to read them",
                      run->traces.items[0]->path, run->traces.count > 1 ? " and others" : "");
    free_candidates(&list);
    return run;
}

mt_run *mt_run_open_by_id(const char *pattern, uint64_t run_id, mt_error *error)
{
    candidate_list list = {0};
    glob_t found = {0};
    glob(pattern, GLOB_PERIOD, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++)
        add_candidate(&list, mt_format("%s", found.gl_pathv[i]), false);
    globfree(&found);
    keep_closest(&list, 0, 0);
    error->text[0] = '\0';
    keep_run(&list, run_id);
    mt_run *run = open_candidates(&list, error);
    free_candidates(&list);
    return run;
}

void mt_run_close(mt_run *run)
{
    if (!run)
        return;
    for (size_t i = 0; i < run->traces.count; i++)
        mt_trace_close(run->traces.items[i]);
    for (size_t i = 0; i < run->notes.count; i++)
        free(run->notes.items[i]);
    free(run->traces.items);
    free(run->notes.items);
    free(run);
}
