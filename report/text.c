#include "report/text.h"

#include "report/containers.h"

#include <inttypes.h>
#include <locale.h>
#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <wchar.h>

static mt_figure with_unit(double value, const char *unit)
{
    mt_figure figure = {"-"};
    if (!isfinite(value))
        return figure;
    if (fabs(value) >= 999.5 && fabs(value) < 1e15)
        snprintf(figure.text, sizeof figure.text, "%.0f %s", value, unit);
    else
        snprintf(figure.text, sizeof figure.text, "%.3g %s", value, unit);
    return figure;
}

mt_figure mt_bytes_text(uint64_t bytes)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    double value = (double)bytes;
    size_t unit = 0;
    for (; value >= 1023.5 && unit + 1 < MT_COUNT_OF(units); unit++)
        value /= 1024;
    return with_unit(value, units[unit]);
}

mt_figure mt_duration_text(double ns)
{
    double size_ns = fabs(ns);
    if (size_ns < 999.5)
        return with_unit(round(ns) + 0.0, "ns");
    if (size_ns < 999.5e3)
        return with_unit(ns / 1e3, "us");
    if (size_ns < 99.95e6)
        return with_unit(ns / 1e6, "ms");
    if (size_ns < 1e4 * 1e9)
        return with_unit(ns / 1e9, "s");
    return with_unit(ns / 3600e9, "h");
}

mt_figure mt_rate_text(double bytes, double ns)
{
    static const char *const units[] = {"B/s", "kB/s", "MB/s", "GB/s", "TB/s"};
    double value = ns > 0 ? bytes / ns * 1e9 : NAN;
    size_t unit = 0;
    for (; value >= 999.5 && unit + 1 < MT_COUNT_OF(units); unit++)
        value /= 1000;
    return with_unit(value, units[unit]);
}

mt_figure mt_count_text(uint64_t count)
{
    char digits[24];
    int length = snprintf(digits, sizeof digits, "%" PRIu64, count);
    mt_figure figure = {""};
    char *at = figure.text;
    for (int i = 0; i < length; i++) {
        if (i > 0 && (length - i) % 3 == 0)
            *at++ = ',';
        *at++ = digits[i];
    }
    return figure;
}

mt_figure mt_percent_text(double share, int decimals)
{
    mt_figure figure = {"-"};
    if (isfinite(share))
        snprintf(figure.text, sizeof figure.text, "%.*f%%", decimals, 100 * share);
    return figure;
}

const char *mt_plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

typedef struct {
    size_t size_bytes;
    bool valid;
    size_t columns;
    char shown[12]; /* itself, or its escape */
} character;

static locale_t utf8_locale;

static void open_utf8_locale(void)
{
    utf8_locale = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
}

static bool reorders_text(wchar_t code)
{
    return code == 0x061c || code == 0x200e || code == 0x200f ||
           (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
}

static bool is_plain(char byte)
{
    return byte >= ' ' && byte <= '~';
}

static character next_character(const char *text)
{
    if (is_plain(*text))
        return (character){1, true, 1, {*text}};

    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, open_utf8_locale);
    locale_t previous = uselocale(utf8_locale);
    wchar_t code = 0;
    size_t size_bytes = mbrtowc(&code, text, strnlen(text, 4), &(mbstate_t){0});
    int columns = wcwidth(code);
    uselocale(previous);

    character next = {.valid = size_bytes <= 4 && code <= 0x10ffff};
    next.size_bytes = next.valid ? size_bytes : 1;
    if (next.size_bytes == 1)
        columns = snprintf(next.shown, sizeof next.shown, "\\x%02x", (unsigned char)*text);
    else if (columns < 0 || reorders_text(code))
        columns = snprintf(next.shown, sizeof next.shown, "\\u%04x", (unsigned)code);
    else
        memcpy(next.shown, text, size_bytes);
    next.columns = (size_t)columns;
    return next;
}

size_t mt_bom_bytes(const char *text, size_t size_bytes)
{
    static const char bom[] = "\xef\xbb\xbf";
    return size_bytes >= strlen(bom) && memcmp(text, bom, strlen(bom)) == 0 ? strlen(bom) : 0;
}

char *mt_valid_utf8(const char *text)
{
    static const char replacement[] = "\xef\xbf\xbd";
    char *copy = mt_allocate(strlen(text) * strlen(replacement) + 1);
    for (char *at = copy; *text;) {
        character next = next_character(text);
        at = next.valid ? mempcpy(at, text, next.size_bytes) : stpcpy(at, replacement);
        text += next.size_bytes;
    }
    char *fitted = mt_format("%s", copy);
    free(copy);
    return fitted;
}

static void put_span(FILE *out, const char *text, const char *end)
{
    while (text < end) {
        const char *plain = text;
        while (text < end && is_plain(*text))
            text++;
        fwrite(plain, 1, (size_t)(text - plain), out);
        if (text < end) {
            character next = next_character(text);
            fputs(next.shown, out);
            text += next.size_bytes;
        }
    }
}

static size_t span_columns(const char *text, const char *end)
{
    size_t columns = 0;
    while (text < end) {
        character next = next_character(text);
        columns += next.columns;
        text += next.size_bytes;
    }
    return columns;
}

void mt_put_safe(FILE *out, const char *text)
{
    put_span(out, text, strchr(text, '\0'));
}

size_t mt_text_columns(const char *text)
{
    return span_columns(text, strchr(text, '\0'));
}

char *mt_safe_text(const char *text, size_t max_columns)
{
    static const char ellipsis[] = "...";
    size_t total = mt_text_columns(text);
    size_t kept = MT_MAX(max_columns, strlen(ellipsis)) - strlen(ellipsis);
    bool fits = max_columns == 0 || total <= max_columns;
    size_t head_end = fits ? total : kept - kept / 2;
    size_t tail_start = fits ? total : total - kept / 2;

    char *safe = mt_allocate(strlen(text) * strlen("\\xff") + sizeof ellipsis);
    char *at = safe;
    bool elided = false;
    for (size_t column = 0; *text;) {
        character next = next_character(text);
        if (column + next.columns <= head_end || column >= tail_start) {
            at = stpcpy(at, next.shown);
        } else if (!elided) {
            at = stpcpy(at, ellipsis);
            elided = true;
        }
        column += next.columns;
        text += next.size_bytes;
    }
    return safe;
}

size_t mt_columns_of(FILE *out)
{
    const char *setting = getenv("COLUMNS");
    long columns = setting ? strtol(setting, NULL, 10) : 0;
    struct winsize size;
    if (columns <= 0 && ioctl(fileno(out), TIOCGWINSZ, &size) == 0)
        columns = size.ws_col;
    return columns <= 0 ? MT_PAGE_COLUMNS : (size_t)MT_MIN(MT_MAX(columns, MT_MIN_COLUMNS), 1000);
}

/* A figure stays on one line with its unit. */
static const char *end_of_word(const char *text)
{
    enum {
        MAX_UNIT_BYTES = 6
    }; /* "GB/s)," */
    const char *end = strchrnul(text, ' ');
    bool ends_in_digit = end > text && end[-1] >= '0' && end[-1] <= '9';
    const char *unit_end = *end && ends_in_digit ? strchrnul(end + 1, ' ') : end;
    return unit_end - end <= 1 + MAX_UNIT_BYTES ? unit_end : end;
}

void mt_put_wrapped(FILE *out, const char *text, size_t column, size_t indent, size_t max_columns)
{
    for (bool first = true; *text; first = false) {
        const char *end = end_of_word(text);
        size_t columns = span_columns(text, end);
        if (!first && column + 1 + columns > max_columns) {
            fprintf(out, "\n%*s", (int)indent, "");
            column = indent;
        } else if (!first) {
            fputc(' ', out);
            column++;
        }
        put_span(out, text, end);
        column += columns;
        text = end + strspn(end, " ");
    }
    fputc('\n', out);
}

void mt_put_csv(FILE *out, const char *text)
{
    char first = text[strspn(text, " ")];
    /* Some spreadsheets split at semicolons, which would start a new cell. */
    bool quoted = strpbrk(text, ",\";") != NULL;
    if (quoted)
        fputc('"', out);
    if (first && strchr("=+-@", first))
        fputc('\'', out);
    for (const char *quote = NULL; (quote = strchr(text, '"')); text = quote + 1) {
        put_span(out, text, quote);
        fputs("\"\"", out);
    }
    mt_put_safe(out, text);
    if (quoted)
        fputc('"', out);
}
