/* The memtrace command: finds the subcommand and runs it. */
#include "tools/memtrace/manual.h"
#include "tools/memtrace/output.h"

#include <errno.h>
#include <string.h>

static void print_version(FILE *out)
{
    fputs("memtrace " MEMTRACE_VERSION "\n", out);
}

/* The build uses the last two to make the files that it installs. */
static const struct {
    const char *word;
    void (*print)(FILE *out);
} texts[] = {
    {"--help", mt_print_help},         {"-h", mt_print_help},
    {"help", mt_print_help},           {"--version", print_version},
    {"--man-page", mt_print_man_page}, {"--bash-completion", mt_print_bash_completion},
};

static const mt_command *find_command(const char *name)
{
    const mt_command *const *command = mt_commands;
    while (*command && strcmp((*command)->name, name) != 0)
        command++;
    return *command;
}

static int dispatch(int argc, char **argv)
{
    if (argc < 2) {
        mt_print_help(stderr);
        return MT_EXIT_UNUSABLE;
    }
    bool wants_help = argc > 2 && strcmp(argv[1], "help") == 0;
    const char *word = argv[wants_help ? 2 : 1];
    const mt_command *command = find_command(word);
    if (command && wants_help) {
        mt_print_command_help(stdout, command);
        return MT_EXIT_OK;
    }
    if (command)
        return mt_command_main(command, argc - 1, argv + 1);
    for (size_t i = 0; i < MT_COUNT_OF(texts); i++) {
        if (strcmp(word, texts[i].word) == 0) {
            texts[i].print(stdout);
            return MT_EXIT_OK;
        }
    }
    mt_say("unknown %s '%s'; 'memtrace --help' lists the commands",
           word[0] == '-' ? "option" : "command", word);
    if (strchr(word, '/'))
        mt_say("to trace a program: memtrace run -- %s", word);
    return MT_EXIT_UNUSABLE;
}

int main(int argc, char **argv)
{
    mt_reserve_standard_streams();
    int status = dispatch(argc, argv);
    if (status != MT_EXIT_UNUSABLE && (fflush(stdout) != 0 || ferror(stdout))) {
        mt_say("cannot write to standard output: %s", strerror(errno));
        return MT_EXIT_UNUSABLE;
    }
    return status;
}
