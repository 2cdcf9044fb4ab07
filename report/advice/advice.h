/* The wording of every fix, as data. A rule names the situation by an id; the framework of the
 * user's line picks the row. Each row that a single GPU can show has an example in
 * tests/field/advice/ that applies it as worded. Constant; any thread. */
#ifndef MEMTRACE_REPORT_ADVICE_ADVICE_H
#define MEMTRACE_REPORT_ADVICE_ADVICE_H

#include "report/symbols/sites.h"

/* Sets of frameworks. */
enum {
    MT_CUDA = 1 << MT_VIA_CUDA,
    MT_THRUST = 1 << MT_VIA_THRUST,
    MT_TORCH = 1 << MT_VIA_TORCH,
    MT_CUPY = 1 << MT_VIA_CUPY,
    MT_JAX = 1 << MT_VIA_JAX,
    MT_NUMBA = 1 << MT_VIA_NUMBA,
    MT_NATIVE = MT_CUDA | MT_THRUST,
    MT_PYTHON = MT_TORCH | MT_CUPY | MT_JAX | MT_NUMBA,
    MT_ANY = MT_NATIVE | MT_PYTHON,
};

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): the fields are in reading order. */
typedef struct {
    const char *id; /* NULL ends a table */
    unsigned frameworks;
    const char *text;
    /* What can go wrong, and its guard. Every fix that makes a copy asynchronous, reuses a buffer
     * or adds a stream has one. */
    const char *caution;
    bool needs_no_rebuild;
} mt_advice;

extern const mt_advice mt_pinning_advice[], mt_copy_advice[], mt_wait_advice[],
    mt_allocation_advice[], mt_managed_advice[];

/* The first row that fits; NULL if the framework has no way to do this. */
const mt_advice *mt_advice_for(const char *id, mt_framework framework);

#endif
