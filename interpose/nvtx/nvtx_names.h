/* Keeps one copy of each NVTX range name, in a fixed amount of memory although programs number
 * their ranges ("step 81234"). Any thread; no lock. */
#ifndef MEMTRACE_INTERPOSE_NVTX_NVTX_NAMES_H
#define MEMTRACE_INTERPOSE_NVTX_NVTX_NAMES_H

enum {
    /* A model has some hundreds of named layers. In new names past this many, each number
     * becomes '#'. */
    MT_EXACT_RANGE_NAMES = 1024,
    /* New names past this many are all MT_OTHER_RANGES. */
    MT_MAX_RANGE_NAMES = 2048,
    /* Longer names are cut. */
    MT_RANGE_NAME_BYTES = 128,
};

#define MT_OTHER_RANGES "(other ranges)"

/* The result lives for ever. */
const char *mt_nvtx_name(const char *text);

#endif
