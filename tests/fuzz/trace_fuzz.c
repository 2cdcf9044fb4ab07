/* Feeds a trace to every subcommand that reads one, in each of its formats.
 *
 * An input is the file header, then each chunk's header and records with no padding. The checksums
 * are made here, as no mutation would get past them. */
#include "tools/memtrace/manual.h"
#include "trace/codec.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size_bytes);

static void put(int fd, const void *data, size_t size_bytes, size_t offset)
{
    if (pwrite(fd, data, size_bytes, (off_t)offset) != (ssize_t)size_bytes)
        abort();
}

static void expand(int fd, mt_bytes in)
{
    size_t header_bytes = MT_MIN((size_t)(in.end - in.at), sizeof(mt_file_header));
    put(fd, in.at, header_bytes, 0);
    in.at += header_bytes;
    mt_chunk_header chunk;
    for (size_t at = MT_CHUNK_BYTES; (size_t)(in.end - in.at) >= sizeof chunk;
         at += MT_CHUNK_BYTES) {
        memcpy(&chunk, in.at, sizeof chunk);
        in.at += sizeof chunk;
        size_t present_bytes = MT_MIN((size_t)(in.end - in.at), chunk.used_bytes);
        chunk.checksum = mt_checksum(in.at, present_bytes);
        put(fd, &chunk, sizeof chunk, at);
        put(fd, in.at, present_bytes, at + sizeof chunk);
        in.at += present_bytes;
    }
}

/* One command line for each input keeps runs short; the trace's pid picks it. */
static const char *const command_lines[] = {
    "report -f text",     "report -f json",    "report -f html", "transfers -f text",
    "transfers -f csv",   "transfers -f json", "gaps -f text",   "gaps -f json",
    "waits -f text",      "waits -f csv",      "allocs -f text", "allocs -f json",
    "export -f perfetto", "diff TRACE",        "dump",
};

static void run_command(const char *command_line, char *path)
{
    char *line = mt_format("%s -o /dev/null TRACE", command_line);
    char *rest = line;
    char *words[16] = {strsep(&rest, " ")};
    int count = 1;
    for (char *word = NULL; (word = strsep(&rest, " "));)
        words[count++] = strcmp(word, "TRACE") == 0 ? path : word;
    for (const mt_command *const *command = mt_commands; *command; command++) {
        if (strcmp((*command)->name, words[0]) == 0)
            mt_command_main(*command, count, words);
    }
    free(line);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size_bytes)
{
    int fd = memfd_create("trace", 0);
    expand(fd, (mt_bytes){data, data + size_bytes});
    char *path = mt_format("/proc/self/fd/%d", fd);
    size_t pid_at = offsetof(mt_file_header, pid);
    size_t choice = size_bytes > pid_at ? data[pid_at] : 0;
    run_command(command_lines[choice % MT_COUNT_OF(command_lines)], path);
    free(path);
    close(fd);
    return 0;
}
