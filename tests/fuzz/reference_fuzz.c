/* A reference that loads gives, at every size, a time or "not measured". */
#include "report/reference/reference.h"

#include <math.h>
#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size_bytes);

static void expect_time(double ns)
{
    if (isinf(ns) || ns < 0)
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size_bytes)
{
    mt_error error;
    mt_reference *reference = mt_reference_parse((const char *)data, size_bytes, "input", &error);
    for (mt_curve curve = 0; reference && curve < MT_CURVE_COUNT; curve++) {
        for (int shift = 0; shift < 64; shift += 7) {
            expect_time(mt_reference_ns(reference, curve, (UINT64_MAX >> shift) - 1));
            expect_time(mt_reference_traced_ns(reference, curve, (UINT64_MAX >> shift) - 1));
        }
    }
    mt_reference_free(reference);
    return 0;
}
