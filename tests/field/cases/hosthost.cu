// A general copy routine calls cudaMemcpy for two host arrays. The call waits for the GPU, so the
// host's work no longer runs beside the kernel (after DCA++ issue 40).
//
// expect rule: hidden-sync
// expect gain: memcpy
// expect fix: copy-on-cpu memcpy
// expect says: \bmemcpy
// expect says: waited [\d.]+ m?s for earlier work
#include "tests/field/words.cuh"

constexpr size_t BYTES = 128 * KIB;

uint64_t run_case()
{
    const bool plain = form_is("memcpy");
    PinnedWords from(BYTES), to(BYTES);
    Stream stream(cudaStreamDefault);
    uint64_t checksum = 0;
    gpu_work<<<1, 1>>>(1);

    start_clock();
    for (int step = 0; step < 50; step++) {
        gpu_work<<<32, 64, 0, stream>>>(2000);
        from[step] += step;
        if (plain)
            memcpy(to, from, BYTES);
        else
            CHECK(cudaMemcpy(to, from, BYTES, cudaMemcpyDefault)); // site: cause
        checksum = chain(checksum, to[step]);
        host_work(1800);
        CHECK(cudaStreamSynchronize(stream));
    }
    stop_clock();
    return chain(checksum, host_checksum(to, BYTES));
}
