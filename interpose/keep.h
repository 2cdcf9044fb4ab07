/* Keeps loaded the libraries into which memtrace holds pointers. Holding one takes the lock of
 * dlopen, so it is put off until the program calls dlclose, which needs that lock itself. Any
 * thread may call. */
#ifndef MEMTRACE_INTERPOSE_KEEP_H
#define MEMTRACE_INTERPOSE_KEEP_H

#include <link.h>

/* Takes no lock. */
void mt_keep_module(const struct dl_phdr_info *module);

/* Holds every module that has been named so far. It takes the lock of dlopen. */
void mt_keep_now(void);

#endif
