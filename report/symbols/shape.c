#include "report/symbols/shape.h"

#include <string.h>

enum {
    /* In CUDA 12.9 and 13.0, the entry's calls lie at most 365 bytes after it takes its name. */
    ENTRY_WINDOW_BYTES = 512,
    LEA_BYTES = 7,
};

static bool has_bytes(mt_binary *binary, uint64_t address, const char *expected)
{
    const uint8_t *bytes = mt_binary_bytes(binary, address, strlen(expected));
    return bytes && memcmp(bytes, expected, strlen(expected)) == 0;
}

/* Each entry of the runtime hands its own name to profilers, with `lea NAME(%rip), REGISTER`. */
static bool takes_name(mt_binary *binary, uint64_t return_address, const char *name)
{
    uint64_t start = return_address - ENTRY_WINDOW_BYTES;
    const uint8_t *code = mt_binary_bytes(binary, start, ENTRY_WINDOW_BYTES);
    for (size_t at = 0; code && at + LEA_BYTES <= ENTRY_WINDOW_BYTES; at++) {
        if ((code[at] & 0xfb) != 0x48 || code[at + 1] != 0x8d || (code[at + 2] & 0xc7) != 0x05)
            continue;
        int32_t distance = 0;
        memcpy(&distance, code + at + 3, sizeof distance);
        if (has_bytes(binary, start + at + LEA_BYTES + (uint64_t)(int64_t)distance, name))
            return true;
    }
    return false;
}

mt_call_shape mt_shape_of_call(mt_binary *binary, uint64_t return_address)
{
    /* GCC's epilogue at -O0, after dropping any arguments that were passed on the stack. */
    static const char add_to_rsp[] = "\x48\x83\xc4";
    static const char leave_ret[] = "\xc9\xc3";
    static const char nop_leave_ret[] = "\x90\xc9\xc3";
    uint64_t next = return_address;
    if (has_bytes(binary, next, add_to_rsp))
        next += strlen(add_to_rsp) + 1;
    if (has_bytes(binary, next, leave_ret))
        return MT_SHAPE_RETURNS_RESULT;
    if (has_bytes(binary, next, nop_leave_ret))
        return MT_SHAPE_RETURNS_NOTHING;
    return takes_name(binary, return_address, "cudaLaunchKernel") ? MT_SHAPE_LAUNCH_ENTRY
                                                                  : MT_SHAPE_PLAIN;
}
