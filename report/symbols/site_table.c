/* Makes, merges and frees tables of sites. report/symbols/sites.c fills them from stacks. */
#include "report/symbols/site_table.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

mt_sites *mt_sites_new(const char *const *skip, size_t skip_count)
{
    mt_sites *sites = mt_allocate(sizeof *sites);
    sites->is_of_run = true;
    sites->shared = mt_allocate(sizeof *sites->shared);
    pthread_mutex_init(&sites->shared->lock, NULL);
    sites->shared->resolver = mt_resolver_new();
    for (size_t i = 0; i < skip_count; i++)
        *MT_PUSH(&sites->shared->skip) = mt_format("%s", skip[i]);
    return sites;
}

void mt_sites_expect(mt_sites *run, const mt_trace *trace)
{
    mt_resolver_expect(run->shared->resolver, trace);
}

mt_sites *mt_sites_for_process(const mt_sites *run)
{
    mt_sites *sites = mt_allocate(sizeof *sites);
    sites->shared = run->shared;
    return sites;
}

static void free_knowledge(mt_site_knowledge *shared)
{
    mt_map_clear(&shared->names, free);
    mt_map_clear(&shared->texts, free);
    mt_map_clear(&shared->judged_frames, free);
    for (size_t i = 0; i < shared->skip.count; i++)
        free(shared->skip.items[i]);
    free(shared->skip.items);
    mt_resolver_free(shared->resolver);
    pthread_mutex_destroy(&shared->lock);
    free(shared);
}

void mt_sites_free(mt_sites *sites)
{
    if (!sites)
        return;
    for (size_t i = 0; i < sites->sites.count; i++) {
        free((void *)sites->sites.items[i]->site.label);
        free(sites->sites.items[i]);
    }
    for (size_t i = 0; i < sites->origins.count; i++) {
        free(sites->origins.items[i]->label);
        free(sites->origins.items[i]);
    }
    for (size_t i = 0; i < sites->warnings.count; i++)
        free(sites->warnings.items[i].text);
    for (size_t i = 0; i < sites->stacks.count; i++)
        free(sites->stacks.items[i]);
    free(sites->sites.items);
    free(sites->origins.items);
    free(sites->warnings.items);
    free(sites->stacks.items);
    mt_map_clear(&sites->by_key, NULL);
    mt_map_clear(&sites->by_stack, free);
    mt_map_clear(&sites->origins_by_lines, NULL);
    mt_map_clear(&sites->warned_modules, NULL);
    if (sites->is_of_run)
        free_knowledge(sites->shared);
    free(sites);
}

mt_kept_site *mt_site_table_add(mt_sites *sites, uint64_t key)
{
    mt_kept_site *kept = mt_allocate(sizeof *kept);
    kept->site = (mt_site){.index = sites->sites.count,
                           .frame = {.file = "", .function = "", .module = ""},
                           .source = ""};
    kept->key = key;
    kept->in_run = &kept->site;
    *MT_PUSH(&sites->sites) = kept;
    mt_map_put(&sites->by_key, key, kept);
    return kept;
}

const mt_kept_origin *mt_site_table_origin(mt_sites *sites, const mt_site *site,
                                           const mt_frame *library)
{
    uint64_t key = library ? mt_text_key(library->file, library->line) : 0;
    mt_kept_origin *origin =
        mt_map_obtain(&sites->origins_by_lines, mt_key(key, site->index), sizeof *origin);
    if (origin->site)
        return origin;
    *origin = (mt_kept_origin){
        .index = sites->origins.count, .site = site, .label = mt_format("%s", site->label)};
    if (library) {
        mt_append(&origin->label, " -> %s:%" PRIu64 "%s%s", basename(library->file), library->line,
                  *library->function ? " " : "", library->function);
        origin->library = *library;
    }
    *MT_PUSH(&sites->origins) = origin;
    return origin;
}

void mt_site_table_warn(mt_sites *sites, uint64_t module_key, char *text)
{
    if (mt_map_get(&sites->warned_modules, module_key)) {
        free(text);
        return;
    }
    mt_map_put(&sites->warned_modules, module_key, sites);
    *MT_PUSH(&sites->warnings) = (mt_site_warning){module_key, text};
}

/* The first process to have a site gives it its texts, and the first with the best stack that. */
static void adopt_site(mt_sites *run, mt_kept_site *own)
{
    mt_kept_site *kept = mt_map_get(&run->by_key, own->key);
    if (!kept) {
        kept = mt_site_table_add(run, own->key);
        kept->site.frame = own->site.frame;
        kept->site.label = mt_format("%s", own->site.label);
        kept->site.source = own->site.source;
        kept->site.source_first_line = own->site.source_first_line;
    }
    if (kept->site.framework == MT_VIA_CUDA)
        kept->site.framework = own->site.framework;
    if (own->stack_merit > kept->stack_merit) {
        size_t size_bytes = own->site.stack_count * sizeof(mt_frame);
        mt_frame *stack = memcpy(mt_allocate(size_bytes), own->site.stack, size_bytes);
        *MT_PUSH(&run->stacks) = stack;
        kept->site.stack = stack;
        kept->site.stack_count = own->site.stack_count;
        kept->stack_merit = own->stack_merit;
    }
    own->in_run = &kept->site;
}

size_t *mt_sites_adopt(mt_sites *run, mt_sites *own)
{
    for (size_t i = 0; i < own->sites.count; i++)
        adopt_site(run, own->sites.items[i]);
    for (size_t i = 0; i < own->warnings.count; i++)
        mt_site_table_warn(run, own->warnings.items[i].module_key,
                           mt_format("%s", own->warnings.items[i].text));
    size_t *origins = mt_allocate(own->origins.count * sizeof *origins);
    for (size_t i = 0; i < own->origins.count; i++) {
        const mt_site *site = mt_site_in_run(own->origins.items[i]->site);
        origins[i] = mt_site_table_origin(run, site, mt_sites_origin_library(own, i))->index;
    }
    return origins;
}

const mt_site *mt_site_in_run(const mt_site *site)
{
    return site ? ((const mt_kept_site *)site)->in_run : NULL;
}
