// Each of many messages is registered for its only upload.
//
// expect rule: pin-churn
// expect fix: stage-through-pinned staged
#include "tests/field/words.cuh"

constexpr size_t BYTES = 128 * KIB, MESSAGES = 700;

uint64_t run_case()
{
    const bool staged = form_is("staged");
    PageableWords messages(MESSAGES * BYTES);
    DeviceWords input(BYTES), result(BYTES);
    Word *kept = nullptr;

    start_clock();
    if (staged)
        CHECK(cudaMallocHost(&kept, BYTES));
    for (size_t i = 0; i < MESSAGES; i++) {
        Word *message = messages + i * BYTES / sizeof(Word);
        if (staged)
            memcpy(kept, message, BYTES);
        else
            CHECK(cudaHostRegister(message, BYTES, cudaHostRegisterDefault)); // site: cause
        CHECK(cudaMemcpy(input, staged ? kept : message, BYTES, UP));
        if (!staged)
            CHECK(cudaHostUnregister(message));
        fold<<<64, 256>>>(result, input, BYTES);
    }
    if (staged)
        CHECK(cudaFreeHost(kept));
    stop_clock();
    return device_checksum(result, BYTES);
}
