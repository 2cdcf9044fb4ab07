/* Code points as UTF-8. The C library's converters depend on the program's locale. */
#ifndef MEMTRACE_INTERPOSE_UTF8_H
#define MEMTRACE_INTERPOSE_UTF8_H

#include <stdint.h>

enum {
    MT_UTF8_MAX_BYTES = 4
};

/* Returns the end of what it wrote. */
static inline char *mt_put_utf8(char *out, uint32_t point)
{
    if (point > 0x10ffff || (point >= 0xd800 && point <= 0xdfff))
        point = 0xfffd;
    int tail = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);
    static const uint8_t leads[MT_UTF8_MAX_BYTES] = {0x00, 0xc0, 0xe0, 0xf0};
    *out++ = (char)(leads[tail] | point >> (6 * tail));
    while (tail-- > 0)
        *out++ = (char)(0x80 | (point >> (6 * tail) & 0x3f));
    return out;
}

#endif
