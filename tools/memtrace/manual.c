#include "tools/memtrace/manual.h"

#include "interpose/setting_table.h"
#include "report/text.h"

#include <stdlib.h>
#include <string.h>

enum {
    OPTION_COLUMNS = 32,
};

static const char tagline[] = "find where a CUDA program loses time moving memory";
static const char overview[] =
    "memtrace traces a CUDA program that nobody rebuilds, and says which lines lose time moving "
    "memory, why, and how much each fix would save on this machine.";
static const char about_traces[] =
    "A TRACE is a file, or a folder of them: memtrace's own, an SQLite export of Nsight Systems or "
    "a JSON trace of torch.profiler, plain or gzipped. With none, a command reads the newest run "
    "in the current folder, with all its processes.";
static const char exit_statuses[] =
    "Exit status: 0 on success, 1 for a failed budget, 2 for bad usage or unusable input. "
    "'memtrace run' exits as its program did.";

static const char *const group_titles[MT_GROUP_COUNT] = {"Start here", "Look closer",
                                                         "Compare and share", "This machine"};

static const mt_example first_steps[] = {
    {"memtrace run -- ./app input.dat", "Trace a program and print what to fix."},
    {"LD_PRELOAD=libmemtrace.so ./app && memtrace report", "The same in two steps."},
    {0},
};

/* The cursor is at `indent`. */
static void put_prose(FILE *out, const char *text, size_t indent)
{
    mt_put_wrapped(out, text, indent, indent, MT_MIN(mt_columns_of(out), MT_PAGE_COLUMNS));
}

/* Each line of the text is a paragraph. */
static void put_paragraphs(FILE *out, const char *text)
{
    for (size_t length = 0; *text; text += length + (text[length] == '\n')) {
        length = strcspn(text, "\n");
        char *paragraph = mt_format("%.*s", (int)length, text);
        put_prose(out, paragraph, 0);
        free(paragraph);
        fputc('\n', out);
    }
}

static void print_examples(FILE *out, const mt_example *examples)
{
    fputs("\nExamples:\n", out);
    for (; examples->command_line; examples++) {
        fprintf(out, "  %s\n      ", examples->command_line);
        put_prose(out, examples->purpose, 6);
    }
}

void mt_print_help(FILE *out)
{
    fputs("Usage: memtrace COMMAND [OPTIONS] [ARGUMENTS]\n\n", out);
    put_prose(out, overview, 0);
    for (mt_command_group group = 0; group < MT_GROUP_COUNT; group++) {
        fprintf(out, "\n%s:\n", group_titles[group]);
        for (const mt_command *const *command = mt_commands; *command; command++) {
            if ((*command)->group == group)
                put_prose(out, (*command)->summary,
                          (size_t)fprintf(out, "  %-12s", (*command)->name));
        }
    }
    print_examples(out, first_steps);
    fputc('\n', out);
    put_prose(out, about_traces, 0);
    put_prose(out,
              "'memtrace COMMAND --help' lists a command's options; --version prints the version.",
              0);
}

/* "-o, --output FILE". The caller frees it. */
static char *option_synopsis(const mt_option *option)
{
    char letter[] = {'-', option->letter, ',', ' ', '\0'};
    return mt_format("%s--%s%s%s", option->letter ? letter : "", option->name,
                     option->value ? " " : "", option->value ? option->value : "");
}

static void print_option(FILE *out, const mt_option *option)
{
    char *synopsis = option_synopsis(option);
    int column = fprintf(out, "%s%s", option->letter ? "  " : "      ", synopsis);
    free(synopsis);
    if (column + 2 > OPTION_COLUMNS) {
        fputc('\n', out);
        column = 0;
    }
    fprintf(out, "%*s", OPTION_COLUMNS - column, "");
    put_prose(out, option->help, OPTION_COLUMNS);
}

void mt_print_command_help(FILE *out, const mt_command *command)
{
    fprintf(out, "Usage: memtrace %s [OPTIONS]%s%s\n\n", command->name,
            *command->operands ? " " : "", command->operands);
    put_paragraphs(out, command->description);
    fputs("Options:\n", out);
    for (const mt_option *option = command->options; option->name; option++)
        print_option(out, option);
    print_option(out, &(mt_option){"help", 'h', MT_OPTION_FLAG, NULL, "Show this help."});
    print_examples(out, command->examples);
}

/* One line of roff, in which no character of the text is markup. */
static void print_roff(FILE *out, const char *markup, const char *text)
{
    fprintf(out, "%s\\&", markup);
    for (; *text; text++) {
        if (*text == '-')
            fputs("\\-", out);
        else if (*text == '\\')
            fputs("\\e", out);
        else if (*text == '\'')
            fputs("\\(aq", out);
        else if (*text == '"')
            fputs("\\(dq", out);
        else if (*text == '\n')
            fputs("\n.PP\n\\&", out);
        else
            fputc(*text, out);
    }
    fputc('\n', out);
}

static void print_man_examples(FILE *out, const mt_example *examples)
{
    for (; examples->command_line; examples++) {
        print_roff(out, ".TP\n.B $ ", examples->command_line);
        print_roff(out, "", examples->purpose);
    }
}

static void print_man_command(FILE *out, const mt_command *command)
{
    fprintf(out, ".SS memtrace %s [OPTIONS] ", command->name);
    print_roff(out, "", command->operands);
    print_roff(out, "", command->description);
    for (const mt_option *option = command->options; option->name; option++) {
        char *synopsis = option_synopsis(option);
        print_roff(out, ".TP\n.B ", synopsis);
        print_roff(out, "", option->help);
        free(synopsis);
    }
    print_man_examples(out, command->examples);
}

static void print_man_setting(FILE *out, const char *name, const char *help, const char *fallback)
{
    print_roff(out, ".TP\n.B ", name);
    print_roff(out, "", help);
    if (*fallback)
        print_roff(out, "Default: ", fallback);
}

void mt_print_man_page(FILE *out)
{
    fputs(".TH MEMTRACE 1 \"\" \"memtrace " MEMTRACE_VERSION "\" \"User Commands\"\n.nh\n.ad l\n",
          out);
    print_roff(out, ".SH NAME\nmemtrace \\- ", tagline);
    fputs(".SH SYNOPSIS\n.B memtrace\nCOMMAND [OPTIONS] [ARGUMENTS]\n", out);
    print_roff(out, ".SH DESCRIPTION\n", overview);
    print_roff(out, ".PP\n", about_traces);
    print_roff(out, ".PP\n", exit_statuses);
    print_man_examples(out, first_steps);
    fputs(".SH COMMANDS\n", out);
    for (mt_command_group group = 0; group < MT_GROUP_COUNT; group++) {
        for (const mt_command *const *command = mt_commands; *command; command++) {
            if ((*command)->group == group)
                print_man_command(out, *command);
        }
    }
    fputs(".SH ENVIRONMENT\nThe tracer, libmemtrace.so, reads these.\n", out);
#define PRINT_SETTING(NAME, member, reader, fallback, values, help)                                \
    print_man_setting(out, "MEMTRACE_" #NAME, help ". It takes " values ".", fallback);
    MT_SETTINGS(PRINT_SETTING)
    fputs(".SH SEE ALSO\nThe manual, in share/doc/memtrace under the same prefix.\n", out);
}

static void print_value_completion(FILE *out, const mt_command *command, const mt_option *option)
{
    fprintf(out, "    %s:--%s", command->name, option->name);
    if (option->letter)
        fprintf(out, " | %s:-%c", command->name, option->letter);
    if (option->type == MT_OPTION_CHOICE)
        fprintf(out, ") words='%s' ;;\n", option->value);
    else
        fprintf(out, ") %sreturn ;;\n",
                option->type == MT_OPTION_FILE ? "" : "compopt +o default; ");
}

/* An empty reply makes bash complete file names. */
void mt_print_bash_completion(FILE *out)
{
    fputs("# bash completion for memtrace\n"
          "_memtrace() {\n"
          "    local current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]} "
          "words=\n"
          "    COMPREPLY=()\n"
          "    [[ \" ${COMP_WORDS[*]:0:COMP_CWORD} \" == *' -- '* ]] && return\n"
          "    case ${COMP_WORDS[1]}:$previous in\n",
          out);
    for (const mt_command *const *command = mt_commands; *command; command++) {
        for (const mt_option *option = (*command)->options; option->name; option++) {
            if (option->type != MT_OPTION_FLAG)
                print_value_completion(out, *command, option);
        }
    }
    fputs("    esac\n    if ((COMP_CWORD == 1)); then\n        words='--help|--version", out);
    for (const mt_command *const *command = mt_commands; *command; command++)
        fprintf(out, "|%s", (*command)->name);
    fputs("'\n    elif [[ -z $words && $current == -* ]]; then\n"
          "        case ${COMP_WORDS[1]} in\n",
          out);
    for (const mt_command *const *command = mt_commands; *command; command++) {
        fprintf(out, "        %s) words='--help", (*command)->name);
        for (const mt_option *option = (*command)->options; option->name; option++)
            fprintf(out, "|--%s", option->name);
        fputs("' ;;\n", out);
    }
    fputs("        esac\n"
          "    fi\n"
          "    mapfile -t COMPREPLY < <(compgen -W \"${words//|/ }\" -- \"$current\")\n"
          "}\n"
          "complete -o default -F _memtrace memtrace\n",
          out);
}
