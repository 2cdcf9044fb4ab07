/* Command lines for a user to paste. Any thread. */
#ifndef MEMTRACE_REPORT_SHELL_H
#define MEMTRACE_REPORT_SHELL_H

/* A line from which a POSIX shell gets exactly these settings (NAME=VALUE) and words, each up to a
 * NULL. It is valid UTF-8, with no control character but line breaks. The caller frees it. */
char *mt_shell_line(char *const *settings, char *const *words);

#endif
