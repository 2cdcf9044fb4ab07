/* Every environment variable that the library reads: X(NAME, member of mt_settings, reader,
 * default, values, help). Includes nothing, so that the command's help can use it too. */
#ifndef MEMTRACE_INTERPOSE_SETTING_TABLE_H
#define MEMTRACE_INTERPOSE_SETTING_TABLE_H

#define MT_SETTINGS(X)                                                                             \
    X(OUTPUT, output, text, "memtrace.%e.%p.mtrace", "a file or folder",                           \
      "Where the trace goes; %p is the pid, %h the host, %r the rank, %e the program")             \
    X(MODE, light, mode, "full", "full or light",                                                  \
      "Light records every copy and allocation, and samples GPU timing")                           \
    X(HASH, hash, switch, "0", "0 or 1", "Hash host buffers to find repeated transfers")           \
    X(QUIET, quiet, switch, "0", "0 or 1", "Leave out the closing line")                           \
    X(MAX_SIZE, max_bytes, size, "4G", "a size from 256K up, such as 500M",                        \
      "The size limit of each trace")                                                              \
    X(DELAY, delay_ns, seconds, "0", "a time such as 1.5s, 200ms or 5m",                           \
      "Start recording this long after the program")                                               \
    X(DURATION, duration_ns, seconds, "0", "a time such as 1.5s, 200ms or 5m",                     \
      "Record for this long; 0 is to the end")                                                     \
    X(PROFILER_API, profiler_api, switch, "0", "0 or 1",                                           \
      "Record only between cudaProfilerStart and cudaProfilerStop")                                \
    X(PAGING, paging, switch, "1", "0 or 1", "Record the faults and migrations of managed memory") \
    X(SAMPLES, samples, switch, "1", "0 or 1", "Sample the Python line between CUDA calls")        \
    X(CUPTI, cupti, text, "", "a file, a folder or off", "The libcupti to use")                    \
    X(LIBUNWIND, libunwind, text, "", "a file or off", "The libunwind to take call stacks with")   \
    X(RUN_ID, run_id, id, "", "up to 16 hexadecimal digits",                                       \
      "Processes with the same id are reported as one run")

#endif
