#include "trace/append.h"

#include "trace/codec.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

/* Several of the recorder's periodic signs of life. */
enum {
    LIVENESS_WAIT_US = 500000
};

typedef struct {
    mt_chunk_header header;
    uint8_t records[MT_CHUNK_CAPACITY_BYTES];
} chunk;

/* A writer holds a shared lock for as long as it has the file mapped. Some cluster file systems
 * have no locks; there the process itself is looked for. */
bool mt_trace_has_writer(int fd, const mt_file_header *header)
{
    if (flock(fd, LOCK_EX | LOCK_NB) == 0)
        return false;
    if (errno == EWOULDBLOCK)
        return true;
    if (header->end_ns)
        return false;
    if (kill((pid_t)header->pid, 0) == 0 || errno == EPERM)
        return true;
    mt_file_header later;
    usleep(LIVENESS_WAIT_US);
    return pread(fd, &later, sizeof later, 0) != sizeof later || later.alive_ns != header->alive_ns;
}

static bool write_at(int fd, const void *data, size_t size_bytes, uint64_t offset)
{
    for (size_t done = 0; done < size_bytes;) {
        ssize_t written =
            pwrite(fd, (const char *)data + done, size_bytes - done, (off_t)(offset + done));
        if (written <= 0)
            return false;
        done += (size_t)written;
    }
    return true;
}

/* Advances *index past the chunks that it writes. */
static bool write_chunks(int fd, uint64_t *index, const mt_definition *definitions, size_t count)
{
    chunk *block = malloc(sizeof *block);
    bool ok = block != NULL;
    for (size_t next = 0; ok && next < count;) {
        size_t used_bytes = 0;
        while (next < count &&
               mt_definition_bytes(&definitions[next]) <= sizeof block->records - used_bytes)
            used_bytes += mt_encode_definition(&definitions[next++], block->records + used_bytes);
        ++*index;
        block->header = (mt_chunk_header){.magic = MT_CHUNK_MAGIC,
                                          .kind = MT_CHUNK_DEFINITIONS,
                                          .sequence = *index,
                                          .checksum = mt_checksum(block->records, used_bytes),
                                          .sealed = 1,
                                          .used_bytes = (uint32_t)used_bytes};
        errno = EMSGSIZE;
        ok = used_bytes > 0 &&
             write_at(fd, block, sizeof block->header + used_bytes, *index * MT_CHUNK_BYTES);
    }
    free(block);
    return ok;
}

static bool append_to(int fd, const mt_trace *trace, const mt_definition *definitions, size_t count,
                      mt_error *error)
{
    if (mt_trace_has_writer(fd, &trace->header))
        return mt_fail(error, "%s is still being written", trace->path);
    off_t file_bytes = lseek(fd, 0, SEEK_END);
    uint64_t old_count = file_bytes > 0 ? (uint64_t)(file_bytes - 1) / MT_CHUNK_BYTES : 0;
    uint64_t new_count = old_count;
    bool ok = write_chunks(fd, &new_count, definitions, count);
    /* The count makes a later cut known. It must not take in chunks that were never begun. */
    if (ok && old_count == trace->header.chunk_count)
        ok = write_at(fd, &new_count, sizeof new_count, offsetof(mt_file_header, chunk_count));
    if (ok)
        return true;
    int cause = errno;
    bool restored = ftruncate(fd, file_bytes) == 0;
    return mt_fail(error, "cannot write %s: %s%s", trace->path, strerror(cause),
                   restored ? "" : "; its events are intact");
}

bool mt_trace_append(const mt_trace *trace, const mt_definition *definitions, size_t count,
                     mt_error *error)
{
    if (trace->stand_in >= 0)
        return mt_fail(error, "%s is gzipped or another tool's, and cannot be added to",
                       trace->path);
    if (count == 0)
        return true;
    /* Anything after the cut would hide it. */
    if (trace->cut)
        return mt_fail(error, "%s is cut short; copy it again", trace->path);
    int fd = open(trace->path, O_RDWR | O_CLOEXEC);
    if (fd < 0)
        return mt_fail(error, "cannot write %s: %s", trace->path, strerror(errno));
    bool ok = append_to(fd, trace, definitions, count, error);
    if (close(fd) != 0 && ok)
        return mt_fail(error, "cannot write %s: %s", trace->path, strerror(errno));
    return ok;
}
