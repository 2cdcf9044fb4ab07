/* Feeds a trace to every subcommand that reads one, in each of its formats.
 *
 * An input is the file header, then each chunk's header and records with no padding. The checksums
 * are made here, as no mutation would get past them. */
#include "report/containers.h"
#include "tests/fuzz/commands.h"
#include "trace/codec.h"
#include "trace/format.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size_bytes);

static void expand(int fd, mt_bytes in)
{
    size_t header_bytes = MT_MIN((size_t)(in.end - in.at), sizeof(mt_file_header));
    put(fd, in.at, header_bytes, 0);
    in.at += header_bytes;
    mt_chunk_header chunk;
    for (size_t at = MT_CHUNK_BYTES; (size_t)(in.end - in.at) >= sizeof chunk;
         at += MT_CHUNK_BYTES) {
        memcpy(&chunk, in.at, sizeof chunk);
        in.at += sizeof chunk;
        size_t present_bytes = MT_MIN((size_t)(in.end - in.at), chunk.used_bytes);
        chunk.checksum = mt_checksum(in.at, present_bytes);
        put(fd, &chunk, sizeof chunk, at);
        put(fd, in.at, present_bytes, at + sizeof chunk);
        in.at += present_bytes;
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size_bytes)
{
    int fd = memfd_create("trace", 0);
    expand(fd, (mt_bytes){data, data + size_bytes});
    size_t pid_at = offsetof(mt_file_header, pid);
    run_on_file(fd, size_bytes > pid_at ? data[pid_at] : 0);
    close(fd);
    return 0;
}
