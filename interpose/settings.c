#include "interpose/settings.h"

#include "interpose/message.h"
#include "interpose/quantity.h"
#include "interpose/setting_table.h"
#include "trace/format.h"

#include <ctype.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

/* The header, and a chunk each for definitions, coverage and one thread. */
#define MIN_SIZE_BYTES (UINT64_C(4) * MT_CHUNK_BYTES)

static mt_settings settings;
static bool have_been_read; /* saves a call into libc in every CUDA call */

static bool read_text(const char *text, const char **value)
{
    *value = strdup(text);
    return *value != NULL;
}

static bool read_mode(const char *text, bool *light)
{
    *light = strcmp(text, "light") == 0;
    return *light || strcmp(text, "full") == 0;
}

static bool read_switch(const char *text, bool *on)
{
    *on = strcmp(text, "1") == 0;
    return *on || strcmp(text, "0") == 0;
}

static bool read_size(const char *text, uint64_t *size_bytes)
{
    static const char units[] = "KMGT";
    double size = 0;
    const char *rest = mt_parse_real(text, &size);
    if (!rest)
        return false;
    const char *unit = *rest ? strchr(units, toupper((unsigned char)*rest)) : NULL;
    if (unit) {
        size *= (double)(UINT64_C(1) << 10 * (unit - units + 1));
        rest++;
    }
    if ((*rest && strcmp(rest, "B") != 0 && strcmp(rest, "iB") != 0) || size < MIN_SIZE_BYTES ||
        size >= (double)INT64_MAX)
        return false;
    *size_bytes = (uint64_t)size;
    return true;
}

static bool read_seconds(const char *text, uint64_t *time_ns)
{
    return mt_parse_time(text, time_ns);
}

static bool read_id(const char *text, uint64_t *id)
{
    size_t digits = strspn(text, "0123456789abcdefABCDEF");
    *id = strtoull(text, NULL, 16);
    return digits <= 16 && text[digits] == '\0';
}

static void complain(const char *name, const char *text, const char *values, const char *fallback)
{
    if (text && *text)
        mt_warn("%s=%.100s is not valid; it takes %s. Going on %s%s.", name, text, values,
                *fallback ? "with " : "without it", fallback);
}

#define READ(NAME, member, reader, fallback, values, help)                                         \
    text = getenv("MEMTRACE_" #NAME);                                                              \
    if (!text || !*text || !read_##reader(text, &settings.member)) {                               \
        complain("MEMTRACE_" #NAME, text, values, fallback);                                       \
        read_##reader(fallback, &settings.member);                                                 \
    }

static void read_all(void)
{
    const char *text = NULL;
    MT_SETTINGS(READ)
    __atomic_store_n(&have_been_read, true, __ATOMIC_RELEASE);
}

const mt_settings *mt_setting(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (!__atomic_load_n(&have_been_read, __ATOMIC_ACQUIRE))
        pthread_once(&once, read_all);
    return &settings;
}
