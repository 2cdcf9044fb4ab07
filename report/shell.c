#include "report/shell.h"

#include "report/containers.h"
#include "report/text.h"

#include <stdlib.h>
#include <string.h>

#define PLAIN "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+./:,@"

static bool is_printable(const char *text)
{
    char *safe = mt_safe_text(text, 0);
    bool same = strcmp(safe, text) == 0;
    free(safe);
    return same;
}

/* A byte that a terminal must not be sent is left to printf, since not every shell has $'...'. */
static void append_word(char **line, const char *word, const char *plain_characters)
{
    if (*word && *word != '=' && !word[strspn(word, plain_characters)]) {
        mt_append(line, "%s", word);
        return;
    }
    bool printable = is_printable(word);
    mt_append(line, "'");
    for (const unsigned char *byte = (const unsigned char *)word; *byte; byte++) {
        if (*byte == '\'')
            mt_append(line, "'\\''");
        else if (printable || *byte == '\n' || (*byte >= ' ' && *byte <= '~'))
            mt_append(line, "%c", *byte);
        else
            mt_append(line, "'\"$(printf '\\%03o')\"'", *byte);
    }
    mt_append(line, "'");
}

char *mt_shell_line(char *const *settings, char *const *words)
{
    char *line = mt_format("%s", "");
    for (; *settings; settings++) {
        size_t name_length = strcspn(*settings, "=");
        mt_append(&line, "%.*s=", (int)name_length, *settings);
        append_word(&line, *settings + name_length + 1, PLAIN "=");
        mt_append(&line, " ");
    }
    /* A bare "=" in the first word would make it one more setting. */
    append_word(&line, *words, PLAIN);
    while (*++words) {
        mt_append(&line, " ");
        append_word(&line, *words, PLAIN "=");
    }
    return line;
}
