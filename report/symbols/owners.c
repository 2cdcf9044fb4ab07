#include "report/symbols/owners.h"

#include "report/symbols/demangle.h"
#include "report/symbols/patterns.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    mt_owner owner;
    const char *patterns; /* for fnmatch, with spaces between them */
} rule;

/* In each table the first match holds, and a row without patterns ends it. */
static const rule module_name_rules[] = {
    {{MT_OWNER_DRIVER, MT_VIA_CUDA}, "libcuda.so* libcupti[.-]* libnvidia-*"},
    {{MT_OWNER_RUNTIME, MT_VIA_CUDA},
     "libmemtrace.so* libcudart[.-]* libc.so* libc-2.* ld-linux* ld-2.* libpthread[.-]* libdl[.-]* "
     "libstdc++.* libc++.* libgcc_s[.-]* libgomp[.-]* libomp[.-]* libffi[.-]* libunwind[.-]* "
     "lib[at]san.* linux-vdso* python python[23] python[23].* libpython[23]*"},
    {{MT_OWNER_FRAMEWORK, MT_VIA_TORCH}, "libtorch.so* libtorch_* libc10.so* libc10_*"},
    /* An importer's frames for operators and for calls without a stack are in these. */
    {{MT_OWNER_FRAMEWORK, MT_VIA_TORCH}, "<torch>"},
    {{MT_OWNER_FRAMEWORK, MT_VIA_CUPY}, "<cupy>"},
    {{MT_OWNER_FRAMEWORK, MT_VIA_CUDA}, "<cuda>"},
    {{MT_OWNER_FRAMEWORK, MT_VIA_JAX}, "xla_cuda_plugin* xla_extension* libjax_*"},
    {{MT_OWNER_FRAMEWORK, MT_VIA_CUDA},
     "libcublas[.-]* libcublasLt* libcudnn* libcufft* libcurand[.-]* libcusolver* libcusparse* "
     "libcutensor* libcudss* libcufile* libnccl* libnpp* libnvjpeg* libnvrtc* libnvJitLink* "
     "libnvinfer* libnvshmem* libnvToolsExt* libacchost* libaccdevice* libacccuda* libnvomp* "
     "libomptarget* libcudafor* libmpi.so* libmpich* libopen-pal* libuc[mpst].so* libuc[mt]_cuda*"},
    {{MT_OWNER_USER, MT_VIA_CUDA}, NULL},
};

/* For extension modules and Python files alike. */
static const rule python_path_rules[] = {
    {{MT_OWNER_FRAMEWORK, MT_VIA_TORCH},
     "*-packages/torch/* *-packages/torchvision/* */torchinductor_*/*"},
    {{MT_OWNER_FRAMEWORK, MT_VIA_CUPY}, "*-packages/cupy* cupy*/*.pyx"},
    {{MT_OWNER_FRAMEWORK, MT_VIA_JAX}, "*-packages/jax/* *-packages/jaxlib/* *-packages/jax_*"},
    {{MT_OWNER_FRAMEWORK, MT_VIA_NUMBA}, "*-packages/numba/* *-packages/numba_cuda/*"},
    {{MT_OWNER_FRAMEWORK, MT_VIA_CUDA},
     "*-packages/cuda/* *-packages/nvidia/* *-packages/triton/* *-packages/numpy/*"},
    {{MT_OWNER_PACKAGE, MT_VIA_CUDA},
     "*/site-packages/* */dist-packages/* <string> <eval_with_key>*"},
    {{MT_OWNER_RUNTIME, MT_VIA_CUDA}, "*/lib/python3.*/* */lib64/python3.*/* <frozen*"},
    {{MT_OWNER_USER, MT_VIA_CUDA}, NULL},
};

/* Code that is compiled into the user's own binary. */
static const rule header_rules[] = {
    {{MT_OWNER_FRAMEWORK, MT_VIA_THRUST},
     "*/include/thrust/* */cccl/thrust/* */thrust/detail/* */thrust/system/*"},
    {{MT_OWNER_FRAMEWORK, MT_VIA_TORCH}, "*/include/ATen/* */include/c10/* */include/torch/*"},
    {{MT_OWNER_FRAMEWORK, MT_VIA_CUDA},
     "*/include/cub/* */cccl/cub/* */cccl/cuda/* */include/cuda/std/* */include/cuda/__*"},
    {{MT_OWNER_RUNTIME, MT_VIA_CUDA},
     "*/cuda_runtime.h */cuda_runtime_api.h */include/crt/* *.cudafe1.stub.c */include/c++/* "
     "/usr/include/* */lib/gcc/*/include/*"},
    {{MT_OWNER_USER, MT_VIA_CUDA}, NULL},
};

static const rule function_rules[] = {
    {{MT_OWNER_FRAMEWORK, MT_VIA_THRUST}, "thrust::*"},
    {{MT_OWNER_FRAMEWORK, MT_VIA_TORCH}, "at::* c10::* torch::*"},
    {{MT_OWNER_FRAMEWORK, MT_VIA_CUDA}, "cub::* cuda::std::* cuda::__*"},
    {{MT_OWNER_RUNTIME, MT_VIA_CUDA},
     "libcu*_static_* cudart::* __cuda* __nv_* __sti__* *__device_stub_* std::* __gnu_cxx::* "
     "_start __libc_start*"},
    {{MT_OWNER_USER, MT_VIA_CUDA}, NULL},
};

/* Users give such names to their own functions too, but NVIDIA's static libraries have no lines. */
static const rule lineless_function_rules[] = {
    {{MT_OWNER_RUNTIME, MT_VIA_CUDA}, "cuda[A-Z]*"},
    {{MT_OWNER_FRAMEWORK, MT_VIA_CUDA},
     "cublas[A-Z]* cudnn[A-Z]* cufft[A-Z]* curand[A-Z]* cusolver[A-Z]* cusparse[A-Z]* nccl[A-Z]*"},
    {{MT_OWNER_USER, MT_VIA_CUDA}, NULL},
};

static mt_owner apply(const rule *rules, const char *text)
{
    while (rules->patterns && !mt_matches_any(rules->patterns, text))
        rules++;
    return rules->owner;
}

mt_owner mt_module_owner(const char *path)
{
    mt_owner owner = apply(module_name_rules, basename(path));
    return owner.kind == MT_OWNER_USER ? apply(python_path_rules, path) : owner;
}

mt_owner mt_frame_owner(const mt_frame *frame)
{
    if (frame->python)
        return apply(python_path_rules, frame->file);
    mt_owner owner = apply(header_rules, frame->file);
    if (owner.kind == MT_OWNER_USER)
        owner = apply(function_rules, frame->function);
    if (owner.kind == MT_OWNER_USER && frame->file[0] == '\0')
        owner = apply(lineless_function_rules, frame->function);
    return owner;
}

bool mt_is_plumbing(const mt_frame *frame)
{
    static const char files[] =
        "*/torch/_tensor.py */torch/_tensor_str.py */torch/functional.py */torch/nn/functional.py "
        "*/torch/_jit_internal.py */torch/_ops.py */torch/_compile.py */torch/_utils.py "
        "*/torch/overrides.py */torch/storage.py */torch/autograd/* */torch/amp/autocast_mode.py "
        "*/torch/cuda/* */torch/accelerator/* */torch/_dynamo/eval_frame.py "
        "*/torch/utils/_contextlib.py */torch/utils/_device.py */torch/nn/modules/container.py "
        "*-packages/cupy/* cupy*/*.pyx *-packages/jax/* *-packages/jaxlib/* "
        "*-packages/numba/* *-packages/numba_cuda/* *-packages/cuda/* <*";
    return mt_matches_any(files, frame->file) ||
           (mt_matches_any("*/torch/nn/modules/module.py", frame->file) &&
            mt_matches_any("_call_impl _wrapped_call_impl inner", frame->function));
}

bool mt_is_api_function(const char *function, const char *api)
{
    size_t length = strlen(api);
    return length > 0 && strncmp(function, api, length) == 0 &&
           (function[length] == '\0' || mt_matches_any("_pt[ds][sz] _v[0-9]*", function + length));
}

/* "f" of "a::b<int>::f<c::d>": DWARF does not qualify the names of static functions. */
static const char *bare_name(const char *name, size_t *length)
{
    const char *bare = name;
    int depth = 0;
    for (const char *at = name; *at; at++) {
        depth += (*at == '<') - (*at == '>');
        if (depth == 0 && *at == ':')
            bare = at + 1;
    }
    *length = strcspn(bare, "<");
    return bare;
}

bool mt_is_kernel_of_stub(const char *function, const char *stub)
{
    static const char marker[] = "__device_stub_";
    const char *mangled = strstr(stub, marker);
    if (!mangled)
        return false;
    char *kernel = mt_demangle(mangled + strlen(marker));
    size_t kernel_length = 0;
    size_t function_length = 0;
    const char *kernel_name = bare_name(kernel, &kernel_length);
    const char *function_name = bare_name(function, &function_length);
    bool same =
        kernel_length == function_length && strncmp(kernel_name, function_name, kernel_length) == 0;
    free(kernel);
    return same;
}
