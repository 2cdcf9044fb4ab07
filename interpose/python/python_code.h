/* Reads CPython's code objects: who they are, what they are called and which line an instruction
 * belongs to. No function here calls the interpreter or keeps state. Any thread. */
#ifndef MEMTRACE_INTERPOSE_PYTHON_PYTHON_CODE_H
#define MEMTRACE_INTERPOSE_PYTHON_PYTHON_CODE_H

#include "interpose/python/python_layout.h"
#include "interpose/python/viewer.h"

enum {
    MT_PYTHON_TEXT_BYTES = 4096,
};

typedef struct {
    /* A hash that differs when the address is reused for other code. */
    uint64_t identity;
    uintptr_t address;
    uintptr_t file; /* addresses of the interpreter's objects */
    uintptr_t function;
    uintptr_t line_table;
    int32_t first_line;
    int32_t prologue_units; /* a frame that has not passed these has not begun */
} mt_python_code;

/* False if the address does not lead to a code object. */
bool mt_python_read_code(const mt_python_runtime *runtime, mt_viewer *viewer, uintptr_t address,
                         mt_python_code *code);

/* A str as UTF-8, cut if it is too long; "" if it cannot be read. The bytes of a file name that
 * was not UTF-8 come back as they were. */
void mt_python_read_text(const mt_python_layout *layout, mt_peek_mode mode, uintptr_t address,
                         char text[MT_PYTHON_TEXT_BYTES]);

/* The line of the instruction at `unit` (they are two bytes each); 0 if it has none. */
uint64_t mt_python_read_line(const mt_python_layout *layout, mt_peek_mode mode,
                             const mt_python_code *code, int32_t unit);

#endif
