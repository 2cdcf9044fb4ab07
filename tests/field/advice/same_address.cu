// The host applies each of a kernel's coefficients to all its rows, and reads the coefficient from
// the device again for every row.
//
// expect rule: small-copies
// expect fix: collect-values collected
#include "tests/field/words.cuh"

constexpr size_t COEFFICIENTS = 4, BYTES = COEFFICIENTS * sizeof(Word), ROWS = 16;

uint64_t run_case()
{
    const bool collected = form_is("collected");
    DeviceWords coefficients(BYTES);
    Word values[COEFFICIENTS];
    uint64_t checksum = 0;

    start_clock();
    for (int step = 0; step < 100; step++) {
        stir<<<1, COEFFICIENTS>>>(coefficients, BYTES);
        if (collected)
            CHECK(cudaMemcpy(values, coefficients, BYTES, DOWN));
        for (size_t i = 0; i < COEFFICIENTS; i++) {
            for (size_t row = 0; row < ROWS; row++) {
                const Word *coefficient = coefficients + i;
                if (!collected)
                    CHECK(cudaMemcpy(values + i, coefficient, sizeof(Word), DOWN)); // site: cause
                checksum = chain(checksum, values[i] * row);
            }
        }
    }
    stop_clock();
    return checksum;
}
