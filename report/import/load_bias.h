/* Works out where a binary lay in a profiled process, so that its frames can get source lines. A
 * profile gives only each frame's address and function, but a module is loaded at the start of a
 * page: few places put every frame inside its function, and mostly just one.
 *
 * One thread at a time. */
#ifndef MEMTRACE_REPORT_IMPORT_LOAD_BIAS_H
#define MEMTRACE_REPORT_IMPORT_LOAD_BIAS_H

#include "report/import/profile.h"

/* The user's own binaries that a profile names, as far as they are on this disk. */
typedef struct mt_binaries mt_binaries;

mt_binaries *mt_binaries_new(mt_profile *profile);

/* Adds a note to the profile if a binary was not to be had. */
void mt_binaries_close(mt_binaries *binaries);

/* What to subtract from the addresses of the backtrace's frames in the module. False if the binary
 * is not the user's, is gone, was changed after the profile began, or leaves a doubt. */
bool mt_load_bias(mt_binaries *binaries, const mt_backtrace *backtrace, uint32_t module,
                  uint64_t *bias);

#endif
