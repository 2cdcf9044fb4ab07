// Independent pieces are uploaded, computed and downloaded one after another.
//
// expect rule: no-overlap
// expect fix: pipeline pipelined
#include "tests/field/words.cuh"

constexpr size_t BYTES = 8 * MIB;
constexpr int PIECES = 120;

struct Lane {
    PinnedWords input{BYTES}, output{BYTES};
    DeviceWords device{BYTES};
    Stream stream;
};

uint64_t run_case()
{
    const int lane_count = form_is("pipelined") ? 2 : 1;
    Lane lanes[2];
    uint64_t checksum = 0;

    start_clock();
    for (int piece = 0; piece < PIECES + lane_count; piece++) {
        auto &[input, output, device, stream] = lanes[piece % lane_count];
        CHECK(cudaStreamSynchronize(stream));
        if (piece >= lane_count)
            checksum = chain(checksum, last_word(output, BYTES));
        if (piece >= PIECES)
            continue;
        last_word(input, BYTES) = piece;
        CHECK(cudaMemcpyAsync(device, input, BYTES, UP, stream)); // site: cause
        stir<<<512, 256, 0, stream>>>(device, BYTES);
        gpu_work<<<32, 64, 0, stream>>>(200);
        CHECK(cudaMemcpyAsync(output, device, BYTES, DOWN, stream)); // site: cause
    }
    stop_clock();
    return checksum;
}
