/* What a subcommand is, and the help it gets from the frame. A subcommand is one file,
 * tools/memtrace/cmd_NAME.c, that defines `const mt_command mt_command_NAME`; the build finds it.
 * Parsing, --help, the man page and bash completion all come from that one table.
 *
 * Main thread only. */
#ifndef MEMTRACE_TOOLS_MEMTRACE_COMMAND_H
#define MEMTRACE_TOOLS_MEMTRACE_COMMAND_H

#include "report/load/run.h"
#include "report/symbols/sites.h"

#include <stdio.h>

enum {
    MT_EXIT_OK = 0,
    MT_EXIT_OVER_BUDGET = 1,
    MT_EXIT_UNUSABLE = 2, /* bad usage or unusable input */
};

/* The frame refuses a value that is not of its option's type, so reading one cannot fail. */
typedef enum {
    MT_OPTION_FLAG,
    MT_OPTION_TEXT,
    MT_OPTION_FILE,
    MT_OPTION_CHOICE,   /* one of the words of `value`, which is "first|second|third" */
    MT_OPTION_INTEGER,  /* 0 or more */
    MT_OPTION_REAL,     /* 0 or more; a trailing % is allowed */
    MT_OPTION_DURATION, /* 1.5s, 200ms, 30us, 5m, 2h; a bare number is seconds */
} mt_option_type;

typedef struct {
    const char *name;
    char letter; /* 0 for none */
    mt_option_type type;
    const char *value; /* what help calls it; NULL for a flag */
    const char *help;
} mt_option;

/* Rows that several subcommands share. The first format is the default. */
#define MT_OUTPUT_OPTION                                                                           \
    {                                                                                              \
        "output", 'o', MT_OPTION_FILE, "FILE", "Write to FILE instead of standard output."         \
    }
#define MT_FORMAT_OPTION(choices)                                                                  \
    {                                                                                              \
        "format", 'f', MT_OPTION_CHOICE, choices, "The form of the output; the first by default."  \
    }
#define MT_SKIP_OPTION                                                                             \
    {                                                                                              \
        "skip", 0, MT_OPTION_TEXT, "PATTERN",                                                      \
            "Charge calls to the caller of any function, file or library that matches this shell " \
            "pattern, such as your own wrappers. May be repeated."                                 \
    }

typedef struct {
    const char *command_line;
    const char *purpose;
} mt_example;

/* The headings of `memtrace --help`. */
typedef enum {
    MT_GROUP_START,   /* run, report, try, boost */
    MT_GROUP_TABLES,  /* transfers, gaps, waits, allocs, dump */
    MT_GROUP_SHARE,   /* diff, export, pack */
    MT_GROUP_MACHINE, /* calibrate, doctor */
    MT_GROUP_COUNT
} mt_command_group;

typedef struct mt_command mt_command;

typedef struct {
    const mt_option *option;
    const char *text;
    uint64_t integer; /* also a choice's index, and a duration's nanoseconds */
    double real;
} mt_given_option;

typedef struct {
    const mt_command *command;
    MT_ARRAY(mt_given_option) given;
    const char *const *operands; /* NULL follows the last */
    size_t operand_count;
} mt_arguments;

#define MT_ANY_NUMBER SIZE_MAX

struct mt_command {
    const char *name;
    mt_command_group group;
    const char *operands; /* as the usage line shows them: "[TRACE...]" */
    size_t min_operands;
    size_t max_operands;
    bool runs_program;          /* options end at the first operand */
    const char *summary;        /* a phrase of at most 80 columns, with no full stop */
    const char *description;    /* a paragraph */
    const mt_option *options;   /* up to a zeroed row */
    const mt_example *examples; /* likewise */
    /* Returns the exit status. */
    int (*run)(const mt_arguments *arguments);
};

/* `argv[0]` is the subcommand's name. Returns the exit status. */
int mt_command_main(const mt_command *command, int argc, char **argv);

/* Options by their long names. The last one given holds. */
bool mt_option_given(const mt_arguments *arguments, const char *name);
const char *mt_option_text(const mt_arguments *arguments, const char *name); /* NULL if absent */
size_t mt_option_choice(const mt_arguments *arguments, const char *name);    /* 0 if absent */
uint64_t mt_option_integer(const mt_arguments *arguments, const char *name, uint64_t fallback);
uint64_t mt_option_ns(const mt_arguments *arguments, const char *name, uint64_t fallback_ns);
double mt_option_real(const mt_arguments *arguments, const char *name, double fallback);

/* One line on stderr, after "memtrace: ". Names from a trace are safe in it. */
void mt_say(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* These two return MT_EXIT_UNUSABLE. */
int mt_print_error(const mt_error *error);
int mt_usage_error(const mt_arguments *arguments, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* mt_run_open, with its notes said on stderr. */
mt_run *mt_open_traces(const char *const *paths, size_t path_count, mt_error *error);

/* Sites that honour every --skip. The caller frees them. */
mt_sites *mt_open_sites(const mt_arguments *arguments);

/* A file of this installation or build tree, such as "lib/libmemtrace.so" or
 * "libexec/memtrace/NAME". The caller frees the absolute path. NULL if there is no such file. */
char *mt_installed_path(const char *relative_path, mt_error *error);

#endif
