/* A program with no CUDA of its own, like an interpreter. `host MODULE...` loads each module with
 * RTLD_LOCAL, runs it and unloads it. A name after "global:" is only loaded, with RTLD_GLOBAL. With
 * no module, it looks for CUDA as such programs do. */
#include <dlfcn.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>

#define GLOBAL "global:"

__attribute__((weak, visibility("default"))) int cudaMalloc(void **pointer, size_t bytes);

static void look_for_cuda(void)
{
    void *pointer = NULL;
    if (dlsym(RTLD_DEFAULT, "cudaMalloc") || dlsym(RTLD_DEFAULT, "cudaMemcpy"))
        puts("dlsym found a runtime");
    if (cudaMalloc && cudaMalloc(&pointer, 64) == 0)
        puts("a weak reference allocated memory");
}

int main(int argc, char **argv)
{
    if (argc == 1)
        look_for_cuda();
    for (int i = 1; i < argc; i++) {
        if (strncmp(argv[i], GLOBAL, strlen(GLOBAL)) == 0) {
            if (!dlopen(argv[i] + strlen(GLOBAL), RTLD_NOW | RTLD_GLOBAL))
                return 1;
            continue;
        }
        void *module = dlopen(argv[i], RTLD_NOW | RTLD_LOCAL);
        int (*run)(void) = module ? (int (*)(void))dlsym(module, "module_run") : NULL;
        if (!run || run() != 0) {
            (void)fprintf(stderr, "%s: %s\n", argv[i], run ? "failed" : dlerror());
            return 1;
        }
        dlclose(module);
    }
    return puts("done") < 0;
}
