/* Files that the build turns into texts; see cmake/embed.cmake. */
#ifndef MEMTRACE_REPORT_OUTPUT_EMBEDDED_H
#define MEMTRACE_REPORT_OUTPUT_EMBEDDED_H

extern const char mt_embedded_page[];
extern const char mt_embedded_style[];
extern const char mt_embedded_script[];
extern const char mt_embedded_schema[];

#endif
