/* What only the process under libmemtrace-boost.so measures. Its copies are those of copies.c. */
#include "kernels/reference/staging.h"

#include <dlfcn.h>
#include <string.h>

#define ROUND_BYTES (32 * MIB)

enum {
    /* The ring and its threads may be made piece by piece, over the first few copies. */
    FIRST_ROUNDS = 2,
    LATER_ROUNDS = 3,
};

bool mt_staging_is_active(void)
{
    void *symbol = dlsym(RTLD_DEFAULT, "memtrace_boost_remedies");
    const char *(*remedies)(void) = NULL;
    memcpy((void *)&remedies, (void *)&symbol, sizeof remedies);
    return remedies && strstr(remedies(), "staging");
}

static double time_rounds(const mt_buffers *buffers, int count)
{
    const size_t bytes =
        buffers->capacity_bytes < ROUND_BYTES ? buffers->capacity_bytes : ROUND_BYTES;
    char *const *at = buffers->at;
    const uint64_t start_ns = mt_clock_ns();
    for (int i = 0; i < count; i++) {
        CHECK(cudaMemcpy(at[MT_DEVICE], at[MT_PAGEABLE], bytes, cudaMemcpyHostToDevice));
        CHECK(cudaMemcpy(at[MT_PAGEABLE], at[MT_DEVICE], bytes, cudaMemcpyDeviceToHost));
    }
    return (double)(mt_clock_ns() - start_ns);
}

void mt_measure_staging_setup(const mt_buffers *buffers)
{
    const double first_ns = time_rounds(buffers, FIRST_ROUNDS);
    const double usual_ns = time_rounds(buffers, LATER_ROUNDS) * FIRST_ROUNDS / LATER_ROUNDS;
    /* A reference holds no time that is not above 0. */
    printf("case 0 boost.setup\npoint 0 %.3f 0\n",
           first_ns > usual_ns + 1 ? first_ns - usual_ns : 1);
}
