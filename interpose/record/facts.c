#include "interpose/record/facts.h"

#include "interpose/attributes.h"
#include "interpose/driver.h"
#include "interpose/launcher.h"
#include "interpose/room.h"
#include "interpose/settings.h"
#include "interpose/system.h"
#include "interpose/trace_state.h"
#include "trace/reader.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static mt_facts_part *const self = &mt_this_trace.facts;

/* libmemtrace-boost.so has it. The reference is weak, since a look-up would take the loader's lock
 * while the trace is being started under one of memtrace's. */
extern const char *memtrace_boost_remedies(void) __attribute__((weak, visibility("default")));

void mt_fact_number(mt_writer *writer, int device, const char *key, int64_t number)
{
    char text[32];
    snprintf(text, sizeof text, "%" PRId64, number);
    mt_writer_fact(writer, device, key, text);
}

static void write_command(mt_writer *writer)
{
    char command[4096];
    size_t length = mt_read_text(command, sizeof command, "/proc/self/cmdline");
    for (size_t i = 0; i + 1 < length; i++) {
        if (!command[i])
            command[i] = ' ';
    }
    mt_writer_fact(writer, MT_PROCESS, MT_FACT_COMMAND, command);
}

static void write_cpu(mt_writer *writer)
{
    char text[1024];
    mt_read_text(text, sizeof text, "/proc/cpuinfo");
    char *model = strstr(text, "model name");
    model = model ? strstr(model, ": ") : NULL;
    if (model) {
        model[strcspn(model, "\n")] = '\0';
        mt_writer_fact(writer, MT_PROCESS, MT_FACT_CPU, model + 2);
    }
}

/* From a list like "0-1,4". */
static int64_t count_numa_nodes(void)
{
    char list[256];
    int64_t count = 0;
    mt_read_text(list, sizeof list, "/sys/devices/system/node/online");
    for (char *at = list; isdigit((unsigned char)*at); at += *at == ',') {
        long first = strtol(at, &at, 10);
        count += *at == '-' ? strtol(at + 1, &at, 10) - first + 1 : 1;
    }
    return count ? count : 1;
}

void mt_facts_of_process(mt_writer *writer)
{
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host - 1);
    mt_writer_fact(writer, MT_PROCESS, MT_FACT_PROGRAM, program_invocation_short_name);
    write_command(writer);
    mt_writer_fact(writer, MT_PROCESS, MT_FACT_HOST, host);
    long rank = 0;
    long world_size = 0;
    if (mt_launcher_rank(&rank, &world_size)) {
        mt_fact_number(writer, MT_PROCESS, MT_FACT_RANK, rank);
        if (world_size)
            mt_fact_number(writer, MT_PROCESS, MT_FACT_WORLD_SIZE, world_size);
    }
    mt_writer_fact(writer, MT_PROCESS, MT_FACT_MODE, mt_setting()->light ? "light" : "full");
    mt_writer_fact(writer, MT_PROCESS, MT_FACT_TRACER_VERSION, MEMTRACE_VERSION);
    write_cpu(writer);
    mt_fact_number(writer, MT_PROCESS, MT_FACT_RAM_BYTES, (int64_t)mt_ram_bytes());
    mt_fact_number(writer, MT_PROCESS, MT_FACT_NUMA_NODES, count_numa_nodes());
    mt_fact_number(writer, MT_PROCESS, MT_FACT_PAGE_BYTES, sysconf(_SC_PAGESIZE));
    const char *loading = getenv("CUDA_MODULE_LOADING");
    if (loading)
        mt_writer_fact(writer, MT_PROCESS, MT_FACT_MODULE_LOADING, loading);
    const char *remedies = memtrace_boost_remedies ? memtrace_boost_remedies() : NULL;
    if (remedies && *remedies)
        mt_writer_fact(writer, MT_PROCESS, MT_FACT_BOOST, remedies);
}

static int attribute(int device, CUdevice_attribute which)
{
    const mt_driver_functions *driver = mt_driver();
    int value = 0;
    return driver->device_attribute(&value, which, device) == CUDA_SUCCESS ? value : 0;
}

static void write_uuid(mt_writer *writer, int device, const CUuuid *uuid)
{
    char text[48] = "GPU";
    char *at = text + strlen(text);
    for (size_t i = 0; i < sizeof uuid->bytes; i++) {
        bool begins_group = i == 0 || (i >= 4 && i <= 10 && i % 2 == 0);
        at += sprintf(at, "%s%02x", begins_group ? "-" : "", (unsigned char)uuid->bytes[i]);
    }
    mt_writer_fact(writer, device, MT_FACT_UUID, text);
}

static void write_link(mt_writer *writer, int device, char *bus_id)
{
    for (char *at = bus_id; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    char node[16];
    if (mt_read_text(node, sizeof node, "/sys/bus/pci/devices/%s/numa_node", bus_id) &&
        isdigit((unsigned char)node[0]))
        mt_writer_fact(writer, device, MT_FACT_NUMA_NODE, node);
    char speed[32];
    char width[16];
    if (mt_read_text(speed, sizeof speed, "/sys/bus/pci/devices/%s/max_link_speed", bus_id) &&
        mt_read_text(width, sizeof width, "/sys/bus/pci/devices/%s/max_link_width", bus_id) &&
        isdigit((unsigned char)speed[0])) {
        char link[64];
        snprintf(link, sizeof link, "%.*s GT/s x%s", (int)strcspn(speed, " "), speed, width);
        mt_writer_fact(writer, device, MT_FACT_LINK, link);
    }
}

typedef struct {
    mt_writer *writer;
    int device;
} device_request;

MT_RARE static void write_device(void *request)
{
    mt_writer *writer = ((device_request *)request)->writer;
    int device = ((device_request *)request)->device;
    const mt_driver_functions *driver = mt_driver();
    if (mt_driver_version())
        mt_fact_number(writer, MT_PROCESS, MT_FACT_DRIVER_VERSION, mt_driver_version());
    char text[256] = "";
    if (driver->device_name && driver->device_name(text, sizeof text, device) == CUDA_SUCCESS)
        mt_writer_fact(writer, device, MT_FACT_GPU, text);
    CUuuid uuid;
    if (driver->device_uuid && driver->device_uuid(&uuid, device) == CUDA_SUCCESS)
        write_uuid(writer, device, &uuid);
    size_t memory_bytes = 0;
    if (driver->device_memory && driver->device_memory(&memory_bytes, device) == CUDA_SUCCESS)
        mt_fact_number(writer, device, MT_FACT_MEMORY_BYTES, (int64_t)memory_bytes);
    if (driver->device_attribute) {
        bool shared =
            attribute(device, CU_DEVICE_ATTRIBUTE_INTEGRATED) ||
            attribute(device, CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS_USES_HOST_PAGE_TABLES);
        mt_fact_number(writer, device, MT_FACT_SHARED_MEMORY, shared);
        mt_fact_number(writer, device, MT_FACT_COPY_ENGINES,
                       attribute(device, CU_DEVICE_ATTRIBUTE_ASYNC_ENGINE_COUNT));
    }
    if (driver->device_bus_id && driver->device_bus_id(text, sizeof text, device) == CUDA_SUCCESS)
        write_link(writer, device, text);
}

void mt_facts_of_device(mt_writer *writer, uint64_t device)
{
    if (device < MT_MAX_DESCRIBED_DEVICES &&
        !__atomic_load_n(&self->described[device], __ATOMIC_RELAXED) &&
        !__atomic_exchange_n(&self->described[device], true, __ATOMIC_RELAXED))
        mt_with_room(write_device, &(device_request){writer, (int)device});
}
