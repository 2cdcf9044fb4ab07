#include "trace/error.h"

#include <stdarg.h>
#include <stdio.h>

#undef mt_fail

bool mt_fail(mt_error *error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->text, sizeof error->text, format, arguments);
    va_end(arguments);
    return false;
}
