// Threads that copy while C++ exceptions unwind through their frames. A tracer whose unwinder
// displaces the C++ runtime's would end this program.
#include "kernels/check.h"
#include "tests/gpu/programs/tally.h"

#include <pthread.h>

constexpr int THREADS = 16, ROUNDS = 500;
constexpr size_t BYTES = 4 * KIB;

struct Worker {
    char *host, *device;
    cudaStream_t stream;
    int caught;
};

struct DownloadOnExit {
    Worker *worker;
    ~DownloadOnExit()
    {
        CHECK(cudaMemcpyAsync(worker->host, worker->device, BYTES, cudaMemcpyDeviceToHost,
                              worker->stream));
    }
};

__attribute__((noinline)) static void upload_and_throw(Worker *worker, int round)
{
    DownloadOnExit download = {worker};
    CHECK(cudaMemcpyAsync(worker->device, worker->host, BYTES, cudaMemcpyHostToDevice,
                          worker->stream));
    throw round;
}

static void *work(void *argument)
{
    Worker *worker = static_cast<Worker *>(argument);
    CHECK(cudaMallocHost(&worker->host, BYTES));
    CHECK(cudaMalloc(&worker->device, BYTES));
    CHECK(cudaStreamCreateWithFlags(&worker->stream, cudaStreamNonBlocking));
    for (int round = 0; round < ROUNDS; round++) {
        try {
            upload_and_throw(worker, round);
        } catch (int thrown) {
            worker->caught += thrown == round;
        }
    }
    CHECK(cudaStreamSynchronize(worker->stream));
    return nullptr;
}

int main()
{
    pthread_t threads[THREADS];
    Worker workers[THREADS] = {};
    for (int i = 0; i < THREADS; i++)
        REQUIRE(pthread_create(&threads[i], nullptr, work, &workers[i]) == 0);
    for (int i = 0; i < THREADS; i++) {
        REQUIRE(pthread_join(threads[i], nullptr) == 0);
        REQUIRE(workers[i].caught == ROUNDS);
        for (int round = 0; round < ROUNDS; round++) {
            tally("h2d pinned device", BYTES);
            tally("d2h device pinned", BYTES);
        }
    }
    return 0;
}
