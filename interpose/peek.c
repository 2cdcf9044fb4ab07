#include "interpose/peek.h"

#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

bool mt_peek_pieces(mt_peek_mode mode, const struct iovec *pieces, size_t count, void *out)
{
    struct iovec whole = {out, 0};
    for (size_t i = 0; i < count; i++) {
        if (mode == MT_PEEK_TRUSTED)
            memcpy((char *)out + whole.iov_len, pieces[i].iov_base, pieces[i].iov_len);
        whole.iov_len += pieces[i].iov_len;
    }
    /* Writing the pieces to ourselves beats reading them: the kernel pins each page on the remote
     * side, and merely copies from the local one. In libc's function for this, a program's
     * ThreadSanitizer would see a race. */
    return mode == MT_PEEK_TRUSTED || syscall(SYS_process_vm_writev, (long)getpid(), pieces, count,
                                              &whole, 1UL, 0UL) == (ssize_t)whole.iov_len;
}

bool mt_peek(mt_peek_mode mode, uintptr_t address, size_t size_bytes, void *out)
{
    struct iovec piece = mt_piece(address, size_bytes);
    return mt_peek_pieces(mode, &piece, 1, out);
}
