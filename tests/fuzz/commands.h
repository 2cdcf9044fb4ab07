/* Runs one of the subcommands that read a trace, in one of its formats. */
#ifndef MEMTRACE_TESTS_FUZZ_COMMANDS_H
#define MEMTRACE_TESTS_FUZZ_COMMANDS_H

#include <stddef.h>

/* One command line for each input keeps runs short; any `choice` picks one. */
void run_on_file(int fd, size_t choice);

/* Aborts if it cannot. */
void put(int fd, const void *data, size_t size_bytes, size_t offset);

#endif
