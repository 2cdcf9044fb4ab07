#include "report/symbols/demangle.h"

#include "report/text.h"

#include <demangle.h>
#include <setjmp.h>
#include <string.h>

/* Back references let a short name expand without bound. Nobody reads past this much. */
enum {
    MAX_NAME_BYTES = 2048
};

typedef struct {
    char text[MAX_NAME_BYTES + sizeof "..."];
    size_t length;
    jmp_buf full;
} name_buffer;

static void append(const char *piece, size_t length, void *context)
{
    name_buffer *buffer = context;
    if (length > MAX_NAME_BYTES - buffer->length) {
        memcpy(buffer->text + buffer->length, "...", sizeof "...");
        /* The callback form of the demangler holds nothing but stack. */
        longjmp(buffer->full, 1);
    }
    memcpy(buffer->text + buffer->length, piece, length);
    buffer->length += length;
}

static const char *demangle_into(name_buffer *buffer, const char *name, int options)
{
    if (setjmp(buffer->full))
        return buffer->text;
    return cplus_demangle_v3_callback(name, options, append, buffer) ? buffer->text : name;
}

char *mt_demangle(const char *name)
{
    name_buffer buffer = {0};
    return mt_valid_utf8(demangle_into(&buffer, name, DMGL_ANSI));
}

char *mt_demangle_signature(const char *name)
{
    name_buffer buffer = {0};
    return mt_valid_utf8(demangle_into(&buffer, name, DMGL_ANSI | DMGL_PARAMS));
}
