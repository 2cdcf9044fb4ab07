/* Prints what a profiler would record of one call: each frame's function and address. */
#include <stdio.h>

static void cuda_call(void)
{
    printf("upload_frame %p\n", __builtin_return_address(0));
}

static void upload_frame(void)
{
    cuda_call(); // site: upload
    printf("main %p\n", __builtin_return_address(0));
}

int main(void)
{
    upload_frame();
    return 0;
}
