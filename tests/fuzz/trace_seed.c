/* Usage: trace_seed < TRACE > SEED
 * Turns a trace into an input for trace_fuzz: its headers and first records, without padding. */
#include "report/containers.h"
#include "trace/format.h"

#include <stdio.h>

/* Short inputs run and mutate faster. Definitions stay whole, as the events refer to them. */
enum {
    MAX_EVENT_BYTES = 4096
};

int main(void)
{
    static union {
        mt_chunk_header header;
        uint8_t bytes[MT_CHUNK_BYTES];
    } block;
    if (fread(&block, sizeof block, 1, stdin) != 1)
        return 1;
    fwrite(&block, sizeof(mt_file_header), 1, stdout);
    while (fread(&block, 1, sizeof block, stdin) >= sizeof block.header) {
        uint32_t limit_bytes =
            block.header.kind == MT_CHUNK_EVENTS ? MAX_EVENT_BYTES : MT_CHUNK_CAPACITY_BYTES;
        block.header.used_bytes = MT_MIN(block.header.used_bytes, limit_bytes);
        fwrite(&block, sizeof block.header + block.header.used_bytes, 1, stdout);
    }
    return fflush(stdout) != 0;
}
