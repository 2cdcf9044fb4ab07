/* From argv to mt_arguments, by the subcommand's table of options. */
#include "interpose/quantity.h"
#include "tools/memtrace/command.h"
#include "tools/memtrace/manual.h"

#include <ctype.h>
#include <errno.h>
#include <getopt.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* getopt_long returns this plus the option's row, which no letter can be. */
enum {
    FIRST_ROW = 256
};

static bool parse_choice(const char *choices, const char *text, uint64_t *index)
{
    for (*index = 0; *choices; ++*index) {
        size_t length = strcspn(choices, "|");
        if (length == strlen(text) && strncmp(choices, text, length) == 0)
            return true;
        choices += length + (choices[length] == '|');
    }
    return false;
}

static bool parse_integer(const char *text, uint64_t *value)
{
    char *end = NULL;
    errno = 0;
    *value = strtoull(text, &end, 10);
    return isdigit((unsigned char)*text) && *end == '\0' && errno == 0 && *value <= INT64_MAX;
}

/* NULL if the value is good; else what it should be. */
static const char *parse_value(mt_given_option *given)
{
    const char *text = given->text;
    switch (given->option->type) {
    case MT_OPTION_FLAG:
        return NULL;
    case MT_OPTION_CHOICE:
        return parse_choice(given->option->value, text, &given->integer) ? NULL
                                                                         : given->option->value;
    case MT_OPTION_INTEGER:
        return parse_integer(text, &given->integer) ? NULL : "a whole number, 0 or more";
    case MT_OPTION_REAL: {
        const char *rest = mt_parse_real(text, &given->real);
        return rest && (!*rest || strcmp(rest, "%") == 0) ? NULL : "a number, 0 or more";
    }
    case MT_OPTION_DURATION:
        return mt_parse_time(text, &given->integer) ? NULL : "a time such as 1.5s, 200ms or 5m";
    default:
        return *text ? NULL : "a value";
    }
}

typedef struct {
    MT_ARRAY(struct option) names;
    char *letters;
} getopt_tables;

static getopt_tables make_tables(const mt_command *command)
{
    getopt_tables tables = {.letters = mt_format("%s:h", command->runs_program ? "+" : "")};
    for (const mt_option *option = command->options; option->name; option++) {
        bool has_value = option->type != MT_OPTION_FLAG;
        int row = (int)(option - command->options);
        *MT_PUSH(&tables.names) = (struct option){
            option->name, has_value ? required_argument : no_argument, NULL, FIRST_ROW + row};
        if (option->letter) {
            char *more = mt_format("%s%c%s", tables.letters, option->letter, has_value ? ":" : "");
            free(tables.letters);
            tables.letters = more;
        }
    }
    *MT_PUSH(&tables.names) = (struct option){"help", no_argument, NULL, 'h'};
    *MT_PUSH(&tables.names) = (struct option){0};
    return tables;
}

static const mt_option *option_of(const mt_command *command, int code)
{
    for (const mt_option *option = command->options; code && option->name; option++) {
        if (code == option->letter || code == FIRST_ROW + (option - command->options))
            return option;
    }
    return NULL;
}

static int take_option(mt_arguments *arguments, int code, const char *word)
{
    const mt_option *option = option_of(arguments->command, code);
    if (option) {
        mt_given_option *given = MT_PUSH(&arguments->given);
        *given = (mt_given_option){.option = option, .text = optarg ? optarg : ""};
        const char *wanted = parse_value(given);
        return wanted ? mt_usage_error(arguments, "--%s needs %s, not '%s'", option->name, wanted,
                                       given->text)
                      : MT_EXIT_OK;
    }
    option = option_of(arguments->command, optopt);
    if (option)
        return mt_usage_error(arguments, "--%s %s%s", option->name,
                              code == ':' ? "needs " : "takes no value",
                              code == ':' ? option->value : "");
    if (optopt)
        return mt_usage_error(arguments, "unknown option '-%c'", optopt);
    return mt_usage_error(arguments, "unknown option '%s'", word);
}

static int take_operands(mt_arguments *arguments, int count, char **words)
{
    const mt_command *command = arguments->command;
    arguments->operands = (const char *const *)words;
    arguments->operand_count = (size_t)count;
    if (arguments->operand_count < command->min_operands)
        return mt_usage_error(arguments, "%s needs %s", command->name, command->operands);
    if (arguments->operand_count > command->max_operands)
        return mt_usage_error(arguments, "unexpected argument '%s'", words[command->max_operands]);
    return MT_EXIT_OK;
}

int mt_command_main(const mt_command *command, int argc, char **argv)
{
    mt_arguments arguments = {.command = command};
    getopt_tables tables = make_tables(command);
    int status = MT_EXIT_OK;
    int code = 0;
    optind = 0;
    while (status == MT_EXIT_OK) {
        code = getopt_long(argc, argv, tables.letters, tables.names.items, NULL);
        if (code == -1 || code == 'h')
            break;
        status = take_option(&arguments, code, argv[optind - 1]);
    }
    free(tables.names.items);
    free(tables.letters);

    if (code == 'h')
        mt_print_command_help(stdout, command);
    else if (status == MT_EXIT_OK)
        status = take_operands(&arguments, argc - optind, argv + optind);
    if (code != 'h' && status == MT_EXIT_OK)
        status = command->run(&arguments);
    free(arguments.given.items);
    return status;
}

static const mt_given_option *last_given(const mt_arguments *arguments, const char *name)
{
    for (size_t i = arguments->given.count; i-- > 0;) {
        if (strcmp(arguments->given.items[i].option->name, name) == 0)
            return &arguments->given.items[i];
    }
    return NULL;
}

bool mt_option_given(const mt_arguments *arguments, const char *name)
{
    return last_given(arguments, name) != NULL;
}

const char *mt_option_text(const mt_arguments *arguments, const char *name)
{
    const mt_given_option *given = last_given(arguments, name);
    return given ? given->text : NULL;
}

uint64_t mt_option_integer(const mt_arguments *arguments, const char *name, uint64_t fallback)
{
    const mt_given_option *given = last_given(arguments, name);
    return given ? given->integer : fallback;
}

size_t mt_option_choice(const mt_arguments *arguments, const char *name)
{
    return mt_option_integer(arguments, name, 0);
}

uint64_t mt_option_ns(const mt_arguments *arguments, const char *name, uint64_t fallback_ns)
{
    return mt_option_integer(arguments, name, fallback_ns);
}

double mt_option_real(const mt_arguments *arguments, const char *name, double fallback)
{
    const mt_given_option *given = last_given(arguments, name);
    return given ? given->real : fallback;
}
