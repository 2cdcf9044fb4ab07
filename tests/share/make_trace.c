/* Usage: make-trace FILE [KEY=VALUE...]
 * Runs a small program on the model GPU, and writes its trace and the model's reference.json. With
 * ranks=N it writes FILE.0.mtrace and on, of which rank 3 is the slow one. */
#include "tests/unit/builder.h"

#include <time.h>

enum {
    LINE_ALLOCATE,
    LINE_UPLOAD,
    LINE_LAUNCH,
    LINE_DOWNLOAD,
    LINE_MANAGED,
    LINE_COUNT,
    SLOW_RANK = 3,
};

static char **words;
static uint64_t wall_ns; /* source files that are newer than the run are not shown */

static const char *text_of(const char *key, const char *fallback)
{
    size_t length = strlen(key);
    for (char **word = words; *word; word++) {
        if (strncmp(*word, key, length) == 0 && (*word)[length] == '=')
            return *word + length + 1;
    }
    return fallback;
}

static uint64_t number_of(const char *key, const char *fallback)
{
    return strtoull(text_of(key, fallback), NULL, 10);
}

static uint64_t new_stack(const builder *b, uint64_t line)
{
    uint64_t library_line = number_of("library", "0");
    uint64_t frames[] = {mt_writer_string(b->writer, "/env/site-packages/loaders/feed.py"),
                         mt_writer_string(b->writer, "upload"),
                         library_line,
                         mt_writer_string(b->writer, text_of("file", "app.py")),
                         mt_writer_string(b->writer, text_of("function", "main")),
                         line};
    return library_line ? mt_writer_stack(b->writer, NULL, 0, frames, 2)
                        : mt_writer_stack(b->writer, NULL, 0, frames + 3, 1);
}

static builder begin_rank(const char *path, uint64_t rank)
{
    builder b = {.now_ns = BORN_NS, .thread = 7};
    /* Like ranks on different hosts, they share a pid. */
    b.writer = begin_trace(path, (mt_writer_options){number_of("run", "1"), 4000000, BORN_NS,
                                                     wall_ns, number_of("limit", "0")});
    b.api = mt_writer_string(b.writer, text_of("name", "cudaCall"));
    b.kernel = mt_writer_string(b.writer, text_of("name", "_Z5solvePf"));
    mt_writer_fact(b.writer, -1, MT_FACT_PROGRAM, text_of("name", "app"));
    mt_writer_fact(b.writer, -1, MT_FACT_HOST, text_of("name", "node"));
    mt_writer_fact(b.writer, 0, MT_FACT_GPU, text_of("gpu", "Model GPU"));
    char *rank_text = mt_format("%d", (int)rank);
    if (number_of("ranks", "0"))
        mt_writer_fact(b.writer, -1, MT_FACT_RANK, rank_text);
    free(rank_text);
    set_coverage(&b,
                 number_of("untimed", "0") ? SEES_ALL & ~MT_SEES_GPU : SEES_ALL | MT_SEES_PAGING,
                 MT_COVERAGE_NORMAL, "");

    char *lines = (char *)text_of("lines", "2,4,5,6,8");
    for (int i = 0; i < LINE_COUNT; i++, lines += *lines == ',')
        b.stacks[i] = new_stack(&b, strtoull(lines, &lines, 10));
    return b;
}

/* A kernel that faults a managed buffer in, while a second one overlaps it on the same stream. */
static void use_managed(builder *b)
{
    uint64_t address = DEVICE_BUFFER + 64 * MIB;
    allocate(b, LINE_MANAGED, MT_KIND_MANAGED, address, 4 * MIB);
    uint64_t start_ns = b->now_ns + LATENCY_NS;
    launch(b, LINE_LAUNCH, 400 * US, 0);
    b->stream_ns[MT_STREAM_LEGACY] = b->engine_ns[2] = start_ns + 300 * US;
    launch(b, LINE_LAUNCH, 200 * US, 0);
    add_event(b, (mt_event){MT_EVENT_PAGING, .paging = {start_ns, 200 * US, address, .count = 3,
                                                        .kind = MT_PAGING_GPU_FAULT}});
    add_event(
        b, (mt_event){MT_EVENT_PAGING, .paging = {start_ns + US, 150 * US, address, 4 * MIB,
                                                  .kind = MT_PAGING_H2D, .cause = MT_MOVED_FAULT}});
    synchronise(b, 0);
}

static void run_rank(const char *path, uint64_t rank)
{
    builder b = begin_rank(path, rank);
    uint64_t bytes = number_of("bytes", "8388608") * (rank == SLOW_RANK ? 2 : 1);
    uint64_t sites = number_of("sites", "0");
    uint64_t pause_ns = number_of("pause_us", "20") * US;
    uint64_t gpus = number_of("gpus", "1");
    bool pinned = number_of("pinned", "0");
    allocate(&b, LINE_ALLOCATE, MT_KIND_DEVICE, DEVICE_BUFFER, bytes);
    for (uint64_t left = number_of("steps", "20"); left > 0; left--) {
        b.now_ns += pause_ns;
        if (left <= sites)
            b.stacks[LINE_UPLOAD] = new_stack(&b, MAX_LINES + left);
        for (b.device = gpus; b.device-- > 0;) {
            COPY(&b, LINE_UPLOAD, bytes, .pinned = pinned);
            launch(&b, LINE_LAUNCH, 50 * US, 0);
            COPY(&b, LINE_DOWNLOAD, 64, .down = true);
        }
        b.device = 0;
    }
    if (number_of("managed", "0"))
        use_managed(&b);
    if (number_of("killed", "0"))
        mt_writer_close(b.writer);
    else
        end_program(&b);
}

int main(int argc, char **argv)
{
    if (argc < 2)
        return 2;
    words = argv + 2;
    wall_ns = (uint64_t)(time(NULL) + 1) * 1000 * MS;
    /* A trace that has only just fallen silent could be that of a running job. */
    wall_ns -= number_of("killed", "0") ? 60000 * MS : 0;
    save_reference(model_reference());
    uint64_t ranks = number_of("ranks", "0");
    if (ranks == 0)
        run_rank(argv[1], 0);
    for (uint64_t rank = 0; rank < ranks; rank++) {
        char *path = mt_format("%s.%d.mtrace", argv[1], (int)rank);
        run_rank(path, rank);
        free(path);
    }
    return 0;
}
