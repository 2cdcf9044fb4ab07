#include "tools/memtrace/remedy.h"

#include "report/containers.h"
#include "report/shell.h"
#include "tools/memtrace/launch.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char *const names[MT_REMEDY_COUNT] = {[MT_REMEDY_HUGE_PAGES] = "huge-pages",
                                                   [MT_REMEDY_KEEP_HEAP] = "keep-heap",
                                                   [MT_REMEDY_EAGER_LOADING] = "eager-loading",
                                                   [MT_REMEDY_NUMA] = "numa",
#define NAME(identifier, name, description) [MT_BOOST_##identifier] = (name),
                                                   MT_BOOST_REMEDIES(NAME)};

mt_remedy_set mt_remedy_named(const char *name)
{
    for (int remedy = 0; remedy < MT_REMEDY_COUNT; remedy++) {
        if (strcmp(names[remedy], name) == 0)
            return MT_REMEDY_BIT(remedy);
    }
    return 0;
}

char *mt_remedies_text(mt_remedy_set set)
{
    char *text = mt_format("%s", "");
    for (int remedy = 0; remedy < MT_REMEDY_COUNT; remedy++) {
        if (set & MT_REMEDY_BIT(remedy))
            mt_append(&text, "%s%s", *text ? "," : "", names[remedy]);
    }
    return text;
}

bool mt_remedies_parse(const char *list, const char *source, mt_remedy_set allowed,
                       mt_remedy_set *set, mt_error *error)
{
    char *copy = mt_format("%s", list);
    char *choices = mt_remedies_text(allowed);
    bool ok = true;
    *set = 0;
    for (char *rest = copy; rest && ok;) {
        const char *name = strsep(&rest, ",");
        mt_remedy_set remedy = mt_remedy_named(name);
        *set |= remedy;
        ok = (remedy & allowed) ||
             mt_fail(error, "%s takes any of %s, not '%s'%s", source, choices, name,
                     remedy ? ", which 'memtrace try' chooses from a trace" : "");
    }
    free(choices);
    free(copy);
    return ok;
}

/* Where a tunable is given twice, glibc takes the last. */
static void add_tunables(const char *tunables)
{
    mt_append_to_list("GLIBC_TUNABLES", tunables);
}

bool mt_remedies_apply(mt_remedy_set set, const mt_program *program, mt_error *error)
{
    if (set & MT_LIBRARY_REMEDIES) {
        if (!mt_is_preloaded(MT_BOOST_LIBRARY) && !mt_preload(MT_BOOST_LIBRARY, error))
            return false;
        char *list = mt_remedies_text(set & MT_LIBRARY_REMEDIES);
        setenv(MT_BOOST_SETTING, list, 1);
        free(list);
    }
    if (set & MT_REMEDY_BIT(MT_REMEDY_HUGE_PAGES)) {
        add_tunables("glibc.malloc.hugetlb=1");
        if (program->may_use_torch)
            setenv("THP_MEM_ALLOC_ENABLE", "1", 1);
    }
    if (set & MT_REMEDY_BIT(MT_REMEDY_KEEP_HEAP))
        add_tunables("glibc.malloc.mmap_max=0:glibc.malloc.trim_threshold=17179869184");
    if (set & MT_REMEDY_BIT(MT_REMEDY_EAGER_LOADING))
        setenv("CUDA_MODULE_LOADING", "EAGER", 1);
    return true;
}

char **mt_remedies_words(mt_remedy_set set, const mt_program *program)
{
    static char cpus[32];
    static char memory[32];
    MT_ARRAY(const char *) words = {0};
    if (set & MT_REMEDY_BIT(MT_REMEDY_NUMA)) {
        snprintf(cpus, sizeof cpus, "--cpunodebind=%d", program->numa_node);
        snprintf(memory, sizeof memory, "--membind=%d", program->numa_node);
        *MT_PUSH(&words) = "numactl";
        *MT_PUSH(&words) = cpus;
        *MT_PUSH(&words) = memory;
    }
    for (const char *const *word = program->words; *word; word++)
        *MT_PUSH(&words) = *word;
    *MT_PUSH(&words) = NULL;
    return (char **)words.items;
}

char *mt_remedies_line(mt_remedy_set set, const mt_program *program, mt_error *error)
{
    char **before = mt_save_environment();
    /* The line names the remedies even if this shell happens to have the same list. */
    unsetenv(MT_BOOST_SETTING);
    char **unchanged = mt_save_environment();
    char *line = NULL;
    if (mt_remedies_apply(set, program, error)) {
        MT_ARRAY(char *) settings = {0};
        for (char **entry = environ; entry && *entry; entry++) {
            char **old = unchanged;
            while (*old && strcmp(*old, *entry) != 0)
                old++;
            if (!*old)
                *MT_PUSH(&settings) = *entry;
        }
        *MT_PUSH(&settings) = NULL;
        char **words = mt_remedies_words(set, program);
        line = mt_shell_line(settings.items, words);
        free(words);
        free(settings.items);
    }
    free(unchanged);
    mt_restore_environment(before);
    return line;
}
