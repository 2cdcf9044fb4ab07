/* One executable or library on this disk, read through libdw. Symbols and DWARF are loaded when
 * first needed. Addresses are the file's own. One thread at a time. */
#ifndef MEMTRACE_REPORT_SYMBOLS_BINARY_H
#define MEMTRACE_REPORT_SYMBOLS_BINARY_H

#include "report/containers.h"
#include "trace/error.h"

typedef struct mt_binary mt_binary;

/* The texts are valid UTF-8 and owned by the list. */
typedef struct {
    char *file;
    uint64_t line;
    char *function;
} mt_scope;

/* Innermost first: inlined functions, then the one that holds them. */
typedef MT_ARRAY(mt_scope) mt_scope_list;

/* Changes the environment. mt_binary_open does so too, unless this has before threads started. */
void mt_binary_stay_offline(void);

mt_binary *mt_binary_open(const char *path, mt_error *error);
void mt_binary_close(mt_binary *binary);

/* In hex; "" if it has none. */
const char *mt_binary_build_id(const mt_binary *binary);

/* Whether it, or its separate debug file, has DWARF. */
bool mt_binary_has_lines(mt_binary *binary);

/* The mangled name of the function that holds the address, and its start. NULL if not known. */
const char *mt_binary_symbol(mt_binary *binary, uint64_t address, uint64_t *start);

/* Lists its functions: the mangled name, start and size of one. NULL past the last. */
const char *mt_binary_function(mt_binary *binary, size_t index, uint64_t *start,
                               uint64_t *size_bytes);

/* Appends nothing if the address has no line data. */
void mt_binary_scopes(mt_binary *binary, uint64_t address, mt_scope_list *scopes);
void mt_scopes_clear(mt_scope_list *scopes);

/* The bytes at an address, if one section holds them all; else NULL. */
const uint8_t *mt_binary_bytes(mt_binary *binary, uint64_t address, size_t size_bytes);

/* Whether a section, such as ".dynstr", holds the text. */
bool mt_binary_section_holds(mt_binary *binary, const char *section, const char *text);

#endif
