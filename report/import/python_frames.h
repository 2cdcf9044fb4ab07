/* Makes Python frames of what torch.profiler says of a function: "file(line): name". There the file
 * lacks its folder on sys.path, and the line is where the function begins. One thread at a time. */
#ifndef MEMTRACE_REPORT_IMPORT_PYTHON_FRAMES_H
#define MEMTRACE_REPORT_IMPORT_PYTHON_FRAMES_H

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    char *file; /* in the form that report/symbols knows a library's files by */
    char *function;
    uint64_t line;
    bool is_users;
} mt_python_function;

/* False if the text names no Python function, as with a built-in one. The user's source is looked
 * for in the current folder, and then beside the profile. The caller frees both texts. */
bool mt_python_function_of(const char *text, const char *profile_path, mt_python_function *found);

/* The function's one line that calls `callee`. 0 if its source is not there, or has no such line or
 * several. */
uint64_t mt_python_calling_line(const mt_python_function *caller, const char *callee);

#endif
