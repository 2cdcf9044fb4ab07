/* The files of report/reference/bundled/, built into the library by cmake/bundled_references.cmake.
 */
#ifndef MEMTRACE_REPORT_REFERENCE_BUNDLED_H
#define MEMTRACE_REPORT_REFERENCE_BUNDLED_H

/* JSON texts; NULL ends the list. */
extern const char *const mt_bundled_references[];

#endif
