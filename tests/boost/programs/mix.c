/* A seeded random mix of copies, kernels, streams, threads and allocations.
 *
 *     mix SEED STEPS
 *
 * Each thread has its own buffers and prints a checksum of all that it downloaded. */
#include "tests/boost/programs/data.h"
#include "tests/boost/programs/stir.h"

#include <pthread.h>
#include <stdbool.h>

enum {
    THREADS = 3,
    BUFFERS = 3,
    MARGIN_BYTES = 256, /* round the host's side of a copy, to misalign it and to show overruns */
};

/* The largest does not fit a ring. Managed memory takes only the first three. */
static const size_t sizes[] = {300 * KIB + 1, MIB + 13, 2 * MIB, 5 * MIB + 4097, 18 * MIB + 5};
#define HOST_BYTES (2 * sizes[4] + (size_t)2 * MARGIN_BYTES)

typedef enum {
    PLAIN,
    POOLED,
    MANAGED,
} memory_kind;

typedef struct {
    char *data;
    size_t bytes;
    memory_kind kind;
    cudaStream_t stream;
    bool follows_default; /* CUDA orders its stream with the default stream */
} buffer;

typedef struct {
    uint64_t random;
    uint64_t sum;
    long steps;
    char *host;
} player;

/* A plain copy is one row. */
typedef struct {
    size_t offset;
    size_t width;
    size_t rows;
    size_t device_pitch;
    size_t host_pitch;
} region;

static size_t below(player *self, size_t bound)
{
    return next_random(&self->random) % bound;
}

static region all_of(const buffer *target)
{
    return (region){0, target->bytes, 1, target->bytes, target->bytes};
}

static region part_of(player *self, const buffer *target)
{
    size_t offset = below(self, target->bytes / 8), room = target->bytes - offset;
    if (below(self, 3)) {
        size_t bytes = below(self, 5) ? room - below(self, room / 2) : 1 + below(self, 5000);
        return (region){offset, bytes, 1, bytes, bytes};
    }
    size_t width = 300 + below(self, below(self, 4) ? 9000 : room / 3);
    size_t device_pitch = width + below(self, 2) * below(self, 300);
    return (region){offset, width, room / device_pitch, device_pitch,
                    width + below(self, 2) * below(self, 300)};
}

static void copy(player *self, const buffer *target, char *host, region part, bool upload)
{
    bool blocking = below(self, 2);
    enum cudaMemcpyKind kind = upload ? cudaMemcpyHostToDevice : cudaMemcpyDeviceToHost;
    if (below(self, 4) == 0)
        kind = cudaMemcpyDefault;
    char *device = target->data + part.offset;
    char *dst = upload ? device : host, *src = upload ? host : device;
    size_t dst_pitch = upload ? part.device_pitch : part.host_pitch;
    size_t src_pitch = upload ? part.host_pitch : part.device_pitch;

    if (blocking && !target->follows_default)
        CHECK(cudaStreamSynchronize(target->stream));
    if (part.rows == 1 && blocking)
        CHECK(cudaMemcpy(dst, src, part.width, kind));
    else if (part.rows == 1)
        CHECK(cudaMemcpyAsync(dst, src, part.width, kind, target->stream));
    else if (blocking)
        CHECK(cudaMemcpy2D(dst, dst_pitch, src, src_pitch, part.width, part.rows, kind));
    else
        CHECK(cudaMemcpy2DAsync(dst, dst_pitch, src, src_pitch, part.width, part.rows, kind,
                                target->stream));
    if (blocking && !target->follows_default)
        CHECK(cudaStreamSynchronize(0));
    if (target->kind == MANAGED)
        CHECK(cudaStreamSynchronize(target->stream));
}

/* The source is overwritten as soon as the call returns. */
static void upload(player *self, const buffer *target, region part)
{
    char *host = self->host + below(self, MARGIN_BYTES);
    fill(host, part.rows * part.host_pitch, next_random(&self->random));
    copy(self, target, host, part, true);
    memset(host, 0xee, part.rows * part.host_pitch);
}

/* The destination is read as soon as the call returns. */
static void download(player *self, const buffer *target, region part)
{
    size_t bytes = part.rows * part.host_pitch + (size_t)2 * MARGIN_BYTES;
    memset(self->host, 0x55, bytes);
    copy(self, target, self->host + below(self, MARGIN_BYTES), part, false);
    self->sum = checksum(self->sum, self->host, bytes);
}

/* Only the free's own wait keeps the next user of the block from changing the upload. */
static void upload_pinned(player *self, const buffer *target)
{
    size_t bytes = sizes[target->bytes > sizes[0] && below(self, 2)];
    void *pinned;
    CHECK(cudaMallocHost(&pinned, bytes));
    fill(pinned, bytes, next_random(&self->random));
    CHECK(cudaMemcpyAsync(target->data, pinned, bytes, cudaMemcpyHostToDevice, target->stream));
    CHECK(cudaFreeHost(pinned));
}

static void run_kernel(player *self, const buffer *target)
{
    if (target->kind == MANAGED && below(self, 2)) {
        CHECK(cudaStreamSynchronize(target->stream));
        self->sum = checksum(self->sum, target->data, target->bytes);
        fill(target->data, target->bytes, next_random(&self->random));
    }
    CHECK(stir(target->data, target->bytes, (unsigned)below(self, 1U << 30), target->stream));
}

static void allocate(player *self, buffer *target)
{
    static const memory_kind kinds[] = {PLAIN, PLAIN, PLAIN, POOLED, MANAGED};
    target->kind = kinds[below(self, 5)];
    target->bytes = sizes[below(self, target->kind == MANAGED ? 3 : 5)];
    void *data;
    if (target->kind == PLAIN)
        CHECK(cudaMalloc(&data, target->bytes));
    else if (target->kind == POOLED)
        CHECK(cudaMallocAsync(&data, target->bytes, target->stream));
    else
        CHECK(cudaMallocManaged(&data, target->bytes, cudaMemAttachGlobal));
    target->data = data;
    upload(self, target, all_of(target));
}

/* A kernel may still be writing the block, which another thread may be given next. */
static void release(player *self, const buffer *target)
{
    download(self, target, all_of(target));
    run_kernel(self, target);
    CHECK(target->kind == POOLED ? cudaFreeAsync(target->data, target->stream)
                                 : cudaFree(target->data));
}

static void step(player *self, buffer *target)
{
    size_t choice = below(self, 12);
    if (choice < 4) {
        upload(self, target, part_of(self, target));
    } else if (choice < 7) {
        download(self, target, part_of(self, target));
    } else if (choice < 10) {
        run_kernel(self, target);
    } else if (choice < 11) {
        upload_pinned(self, target);
    } else {
        release(self, target);
        allocate(self, target);
    }
}

static void *play(void *argument)
{
    player *self = argument;
    buffer buffers[BUFFERS] = {{.follows_default = true}};
#ifndef CUDA_API_PER_THREAD_DEFAULT_STREAM
    buffers[1].follows_default = true;
#endif
    CHECK(cudaStreamCreate(&buffers[1].stream));
    CHECK(cudaStreamCreateWithFlags(&buffers[2].stream, cudaStreamNonBlocking));
    self->host = malloc(HOST_BYTES);
    REQUIRE(self->host != NULL);
    for (int i = 0; i < BUFFERS; i++)
        allocate(self, &buffers[i]);
    for (long i = 0; i < self->steps; i++)
        step(self, &buffers[below(self, BUFFERS)]);
    for (int i = 0; i < BUFFERS; i++)
        release(self, &buffers[i]);
    CHECK(cudaDeviceSynchronize());
    free(self->host);
    return NULL;
}

int main(int argc, char **argv)
{
    REQUIRE(argc == 3);
    player players[THREADS];
    pthread_t threads[THREADS];
    for (unsigned i = 0; i < THREADS; i++) {
        players[i] = (player){.random = strtoull(argv[1], NULL, 10) * THREADS + i,
                              .steps = strtol(argv[2], NULL, 10)};
        REQUIRE(pthread_create(&threads[i], NULL, play, &players[i]) == 0);
    }
    for (unsigned i = 0; i < THREADS; i++) {
        pthread_join(threads[i], NULL);
        printf("thread %u: %016llx\n", i, (unsigned long long)players[i].sum);
    }
    return 0;
}
