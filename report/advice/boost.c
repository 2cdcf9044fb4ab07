/* The remedies of libmemtrace-boost.so as fixes. They work below every framework. */
#include "report/advice/advice.h"

#define NEXT(name)                                                                                 \
    " Measure it with `memtrace try -- PROGRAM`, and use it with `memtrace boost --with " name     \
    " -- PROGRAM`."

static const char old_data_caution[] = "A block that is handed out again holds its old data.";

const mt_advice mt_boost_advice[] = {
    {"boost-staging", MT_ANY, "Have memtrace stage the copies on several threads." NEXT("staging"),
     "It needs idle CPU cores.", true},
    {"boost-device-cache", MT_ANY,
     "Have memtrace keep freed blocks for the next allocation; each free still waits for the "
     "GPU." NEXT("device-cache"),
     old_data_caution, true},
    {"boost-pinned-cache", MT_ANY,
     "Have memtrace keep freed blocks for the next allocation; each free still waits for the "
     "GPU." NEXT("pinned-cache"),
     old_data_caution, true},
    {"boost-pool-keep", MT_ANY,
     "Have memtrace make the default pool keep its memory." NEXT("pool-keep"),
     "The process then holds on to that much device memory.", true},
    {"boost-prefetch", MT_ANY,
     "Have memtrace move the memory to the GPU ahead of each kernel." NEXT("prefetch"),
     "It reaches only memory that a kernel's arguments point to, and can lose time where a kernel "
     "uses little of it.",
     true},
    {0},
};
