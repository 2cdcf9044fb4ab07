#include "report/symbols/patterns.h"

#include "report/containers.h"

#include <fnmatch.h>
#include <string.h>

bool mt_matches_any(const char *patterns, const char *text)
{
    while (*patterns) {
        char pattern[96] = "";
        size_t length = strcspn(patterns, " ");
        memcpy(pattern, patterns, MT_MIN(length, sizeof pattern - 1));
        if (fnmatch(pattern, text, 0) == 0)
            return true;
        patterns += length + (patterns[length] == ' ');
    }
    return false;
}
