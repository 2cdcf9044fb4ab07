/* Packing, for `pack` and for `run`. Main thread only. */
#ifndef MEMTRACE_TOOLS_MEMTRACE_CMD_PACK_H
#define MEMTRACE_TOOLS_MEMTRACE_CMD_PACK_H

#include "tools/memtrace/command.h"

/* Packs each trace that it can, with the reference of --reference if that was given, and says on
 * stderr which it could not. `verbose` adds a line for each that it could. */
bool mt_pack_run(const mt_arguments *arguments, const mt_run *run, bool verbose);

#endif
