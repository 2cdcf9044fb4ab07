#include "tests/fuzz/commands.h"

#include "tools/memtrace/manual.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void put(int fd, const void *data, size_t size_bytes, size_t offset)
{
    if (pwrite(fd, data, size_bytes, (off_t)offset) != (ssize_t)size_bytes)
        abort();
}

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

void run_on_file(int fd, size_t choice)
{
    char *path = mt_format(MT_DESCRIPTOR_PATH, fd);
    run_command(command_lines[choice % MT_COUNT_OF(command_lines)], path);
    free(path);
}
