/* Lines on the program's stderr. Any thread may call. Nothing here touches stdio, raises a signal,
 * or writes to a file that the program has since opened as descriptor 2. */
#ifndef MEMTRACE_INTERPOSE_MESSAGE_H
#define MEMTRACE_INTERPOSE_MESSAGE_H

#include <stdint.h>

/* Notes which file stderr is, before the program can change it. */
void mt_message_start(void);

void mt_warn(const char *format, ...) __attribute__((format(printf, 1, 2)));

typedef struct {
    char text[16];
} mt_size_text;

/* "3.0 GB" */
mt_size_text mt_size_in_words(uint64_t size_bytes);

#endif
