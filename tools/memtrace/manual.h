/* The list of subcommands, and every text that is generated from their tables. */
#ifndef MEMTRACE_TOOLS_MEMTRACE_MANUAL_H
#define MEMTRACE_TOOLS_MEMTRACE_MANUAL_H

#include "tools/memtrace/command.h"

/* In order of name; NULL follows the last. */
extern const mt_command *const mt_commands[];

void mt_print_help(FILE *out);
void mt_print_command_help(FILE *out, const mt_command *command);
void mt_print_man_page(FILE *out);
void mt_print_bash_completion(FILE *out);

#endif
