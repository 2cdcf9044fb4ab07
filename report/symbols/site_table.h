/* The inside of mt_sites, for the files of report/symbols/ alone. */
#ifndef MEMTRACE_REPORT_SYMBOLS_SITE_TABLE_H
#define MEMTRACE_REPORT_SYMBOLS_SITE_TABLE_H

#include "report/symbols/resolver.h"
#include "report/symbols/sites.h"

#include <pthread.h>

typedef struct {
    mt_site site;
    uint64_t key; /* the same in every table */
    int stack_merit;
    const mt_site *in_run; /* itself in the run's table; else set by mt_sites_adopt */
} mt_kept_site;

typedef struct {
    uint64_t module_key;
    char *text;
} mt_site_warning;

/* What does not depend on the order of look-ups. All tables of a run share it, under its lock. */
typedef struct {
    pthread_mutex_t lock;
    mt_resolver *resolver;
    MT_ARRAY(char *) skip;
    mt_map names;
    mt_map texts;
    mt_map judged_frames;
} mt_site_knowledge;

typedef struct {
    size_t index;
    const mt_site *site;
    mt_frame library; /* zeroed if there is none */
    char *label;
} mt_kept_origin;

struct mt_sites {
    mt_site_knowledge *shared; /* the run's table owns it */
    bool is_of_run;
    MT_ARRAY(mt_kept_site *) sites; /* owns them */
    mt_map by_key;
    mt_map by_stack;
    MT_ARRAY(mt_kept_origin *) origins; /* owns them */
    mt_map origins_by_lines;
    mt_map warned_modules;
    MT_ARRAY(mt_site_warning) warnings;
    MT_ARRAY(mt_frame *) stacks; /* also those that a better one has replaced */
};

/* A new site, with no text yet. */
mt_kept_site *mt_site_table_add(mt_sites *sites, uint64_t key);

/* Adds the origin unless it is there. `library` may be NULL. */
const mt_kept_origin *mt_site_table_origin(mt_sites *sites, const mt_site *site,
                                           const mt_frame *library);

/* Takes the text, which stays only if it is the module's first. */
void mt_site_table_warn(mt_sites *sites, uint64_t module_key, char *text);

#endif
