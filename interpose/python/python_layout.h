/* Where each 64-bit CPython keeps what a traceback needs. These structures are private to the
 * interpreter but do not change within a minor version; supporting another is one row here. */
#ifndef MEMTRACE_INTERPOSE_PYTHON_PYTHON_LAYOUT_H
#define MEMTRACE_INTERPOSE_PYTHON_PYTHON_LAYOUT_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* Offsets in bytes that all supported versions share. Those in objects count from `object_start`.
 */
enum {
    MT_PY_OBJECT_TYPE = 8,
    MT_PY_OBJECT_LENGTH = 16, /* of bytes, str and (from 3.11) code */
    MT_PY_TYPE_BASIC_SIZE = 32,
    MT_PY_BYTES_DATA = 32,
    MT_PY_STR_STATE = 32,
    MT_PY_THREAD_NEXT = 8,
    MT_PY_THREAD_INTERPRETER = 16,
    MT_PY_THREAD_BYTES = 80,  /* enough to hold the fields below */
    MT_PY_COPIES_ENTRIES = 8, /* in the array that code_tlbc leads to */
};

enum {
    MT_PY_ABSENT = -1
};

/* Offsets in bytes, under CPython's own names. */
typedef struct {
    int minor;
    int object_start; /* by how much the header of an object is longer, in a free-threaded build */
    int thread_frame; /* frame, cframe or current_frame */
    int cframe_frame; /* current_frame, where thread_frame leads to a _PyCFrame */
    int frame_code;
    int frame_previous;
    int frame_position; /* f_lasti, an int, up to 3.10; later a pointer to the instruction */
    int frame_owner;
    int frame_tlbc_index; /* which thread's copy of the instructions it runs; 0 for the original */
    int frame_bytes;      /* up to the last of these fields */
    int code_bytes;       /* PyCode_Type.tp_basicsize; from 3.11 the instructions start here */
    int code_filename;
    int code_name;
    int code_linetable;
    int code_firstlineno;
    int code_firsttraceable;
    int code_version; /* differs between code objects, so it tells a reused address */
    int code_tlbc;    /* those copies */
    int str_kind_bit; /* in a str's state; the bits for compact and ASCII follow its three */
    int ascii_data;   /* sizeof(PyASCIIObject) */
    int compact_data; /* sizeof(PyCompactUnicodeObject) */
} mt_python_layout;

/* The interpreter in this process. */
typedef struct {
    const char *version;            /* Py_GetVersion */
    const mt_python_layout *layout; /* NULL if it is not known */
    uintptr_t code_type;
    int (*is_initialized)(void);
    void *(*this_thread_state)(void);
    void *(*main_interpreter)(void);
    void *(*first_thread_state)(void *interpreter);
} mt_python_runtime;

/* Takes the loader's lock. False if there is no CPython. */
bool mt_python_find(mt_python_runtime *runtime);

static inline uintptr_t mt_word_at(const void *object, int offset)
{
    uintptr_t word = 0;
    memcpy(&word, (const char *)object + offset, sizeof word);
    return word;
}

static inline int32_t mt_int_at(const void *object, int offset)
{
    int32_t number = 0;
    memcpy(&number, (const char *)object + offset, sizeof number);
    return number;
}

#endif
