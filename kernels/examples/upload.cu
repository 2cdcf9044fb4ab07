// Five 4 MiB uploads, then two 16 KiB copies to __constant__ symbols, and no final synchronise.
// The three variants move the same bytes, and each leaves a different kind of gap between them.
//
//     upload [pageable | pinned | pinned-async] [wait]      (`wait` adds the final synchronise)
#include "kernels/check.h"

#include <string.h>

constexpr int BUFFERS = 5;
constexpr size_t BUFFER_BYTES = 4 * MIB;
constexpr size_t TABLE_BYTES = 16 * KIB;

__constant__ float weights[TABLE_BYTES / sizeof(float)];
__constant__ float offsets[TABLE_BYTES / sizeof(float)];

static void *filled_buffer(size_t bytes, bool pinned)
{
    void *buffer = nullptr;
    if (pinned)
        CHECK(cudaMallocHost(&buffer, bytes));
    else
        buffer = malloc(bytes);
    REQUIRE(buffer != nullptr);
    return memset(buffer, 1, bytes);
}

static void upload(void **device, void **host, const void *table)
{
    const cudaMemcpyKind up = cudaMemcpyHostToDevice;
    for (int i = 0; i < BUFFERS; i++)
        CHECK(cudaMemcpy(device[i], host[i], BUFFER_BYTES, up)); // site: blocking
    CHECK(cudaMemcpyToSymbol(weights, table, TABLE_BYTES));      // site: blocking
    CHECK(cudaMemcpyToSymbol(offsets, table, TABLE_BYTES));      // site: blocking
}

static void upload_async(void **device, void **host, const void *table)
{
    const cudaMemcpyKind up = cudaMemcpyHostToDevice;
    for (int i = 0; i < BUFFERS; i++)
        CHECK(cudaMemcpyAsync(device[i], host[i], BUFFER_BYTES, up)); // site: async
    CHECK(cudaMemcpyToSymbolAsync(weights, table, TABLE_BYTES));      // site: async
    CHECK(cudaMemcpyToSymbolAsync(offsets, table, TABLE_BYTES));      // site: async
}

int main(int argc, char **argv)
{
    const char *variant = argc > 1 ? argv[1] : "pageable";
    const bool async = strcmp(variant, "pinned-async") == 0;
    const bool pinned = async || strcmp(variant, "pinned") == 0;
    const bool waits = argc == 3 && strcmp(argv[2], "wait") == 0;
    if ((argc > 2 && !waits) || (!pinned && strcmp(variant, "pageable") != 0)) {
        fprintf(stderr, "usage: %s [pageable | pinned | pinned-async] [wait]\n", argv[0]);
        return 2;
    }

    void *device[BUFFERS], *host[BUFFERS];
    for (int i = 0; i < BUFFERS; i++) {
        CHECK(cudaMalloc(&device[i], BUFFER_BYTES));
        host[i] = filled_buffer(BUFFER_BYTES, pinned);
    }
    const void *table = filled_buffer(TABLE_BYTES, pinned);

    if (async)
        upload_async(device, host, table);
    else
        upload(device, host, table);
    if (waits)
        CHECK(cudaDeviceSynchronize());
    return 0;
}
