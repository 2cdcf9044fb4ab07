#include "report/symbols/signature.h"

#include "report/symbols/demangle.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

/* Of what comes before the parameters. */
static size_t name_length(const char *signature)
{
    size_t length = strlen(signature);
    if (length == 0 || signature[length - 1] != ')')
        return length;
    long depth = 0;
    for (size_t at = length; at-- > 0;) {
        depth += (signature[at] == ')') - (signature[at] == '(');
        if (depth == 0)
            return at;
    }
    return length;
}

static bool ends_with(const char *from, const char *to, const char *suffix)
{
    size_t length = strlen(suffix);
    return (size_t)(to - from) >= length && memcmp(to - length, suffix, length) == 0;
}

uint64_t mt_signature_inputs(const char *mangled)
{
    char *signature = mt_demangle_signature(mangled);
    const char *from = signature + name_length(signature);
    uint64_t inputs = 0;
    int index = 0;
    long depth = 0;
    for (const char *at = from; *at && index < 64; at++) {
        depth += (*at == '(' || *at == '<') - (*at == ')' || *at == '>');
        if (depth == 0 || (depth == 1 && *at == ',')) {
            bool is_input =
                ends_with(from, at, " const*") || ends_with(from, at, " const volatile*");
            inputs |= (uint64_t)is_input << index++;
        }
    }
    free(signature);
    return inputs;
}
