/* The site rule, on stacks whose frames are given as `pack` would store them. */
#include "report/symbols/resolver.h"
#include "report/symbols/sites.h"
#include "tests/unit/scratch.h"

typedef struct {
    const char *module; /* NULL for a Python frame */
    const char *function;
    const char *file;
    uint64_t line;
    mt_call_shape shape;
} frame;

#define NATIVE(module_path, name) ((frame){.module = (module_path), .function = (name), .file = ""})
#define APP(name, path, number)                                                                    \
    ((frame){.module = "/w/app", .function = (name), .file = (path), .line = (number)})
#define NAMELESS(after) ((frame){"/w/app", "", "", 0, MT_SHAPE_##after})
#define PYTHON(name, path, number) ((frame){.function = (name), .file = (path), .line = (number)})
#define DRIVER NATIVE("/usr/lib/libcuda.so.580.1", "")
#define PACKAGES "/env/lib/python3.12/site-packages/"
#define EXPECT(label, framework, api, ...)                                                         \
    expect(label, framework, api, (const frame[]){__VA_ARGS__, {0}})

/* The native frame at index i has the return address 0x100 * (i + 1). */
static uint64_t write_stack(mt_writer *writer, const frame *frames)
{
    uint64_t native[32];
    uint64_t python[32];
    size_t native_count = 0;
    size_t python_count = 0;
    for (const frame *at = frames; at->function; at++) {
        if (!at->module) {
            uint64_t *numbers = python + 3 * python_count++;
            numbers[0] = mt_writer_string(writer, at->file);
            numbers[1] = mt_writer_string(writer, at->function);
            numbers[2] = at->line;
            continue;
        }
        uint64_t *numbers = native + 2 * native_count++;
        numbers[0] = mt_writer_module(writer, at->module, "1d");
        numbers[1] = 0x100 * native_count;
        uint64_t packed[] = {MT_PACKED_SCOPE, numbers[0], numbers[1] - 1, 0,
                             at->line,        0x10,       at->shape};
        mt_writer_define(
            writer,
            &(mt_definition){
                MT_DEFINE_SOURCE, MT_COUNT_OF(packed), packed, 2, {at->file, at->function}});
    }
    return mt_writer_stack(writer, native, native_count, python, python_count);
}

static void expect(const char *label, mt_framework framework, const char *api, const frame *frames)
{
    mt_writer *writer = begin_trace("t", (mt_writer_options){0});
    uint64_t stack = write_stack(writer, frames);
    uint64_t api_id = mt_writer_string(writer, api);
    end_trace(writer);
    mt_trace *trace = open_trace("t");
    mt_sites *sites = mt_sites_new((const char *[]){"Buffer::*", "gpu_util.*"}, 2);
    const mt_site *site = mt_sites_of_call(sites, trace, stack, api_id);
    assert_string_equal(site->label, label);
    assert_int_equal(site->framework, framework);
    mt_sites_free(sites);
    mt_trace_close(trace);
    unlink("t");
}

static void cuda_is_passed_over(void **state)
{
    (void)state;
    EXPECT("a.cu:7 main", MT_VIA_CUDA, "cudaMalloc", DRIVER, APP("any_name", "", 0),
           APP("cudaMalloc", "", 0), APP("cudaMalloc<float>", "/c/include/cuda_runtime.h", 879),
           APP("main", "/w/a.cu", 7));
    EXPECT("a.cu:3 cudaUpload", MT_VIA_CUDA, "cudaMemcpy", NATIVE("/c/libcudart.so.13", ""),
           APP("cudaUpload", "/w/a.cu", 3), APP("main", "/w/a.cu", 7));
    EXPECT("main+0x3f0", MT_VIA_CUDA, "cuMemAlloc", DRIVER, APP("libcudart_static_4d8b", "", 0),
           NATIVE("/c/libcublas.so.13", "cublasCreate_v2"), APP("main", "", 0));
    EXPECT("a.cu:9 main", MT_VIA_CUDA, "cuLaunchKernel", DRIVER,
           APP("__device_stub__ZN2ns4stepIfEEvPT_", "/tmp/a.cudafe1.stub.c", 13),
           APP("ns::__wrapper__device_stub_step<float>", "/tmp/a.cudafe1.stub.c", 14),
           APP("ns::step<float>", "/w/a.cu", 2), APP("main", "/w/a.cu", 9));
}

static void libraries_and_skipped_wrappers_are_passed_over(void **state)
{
    (void)state;
    EXPECT("a.cu:5 load", MT_VIA_THRUST, "cudaMemcpyAsync",
           APP("operator()", "/c/include/cccl/thrust/system/cuda/detail/util.h", 1),
           APP("std::vector<int>::resize", "", 0), APP("load", "/home/thrust/a.cu", 5));
    EXPECT("a.cu:5 main", MT_VIA_CUDA, "cudaMemcpy", APP("Buffer::upload", "/w/buffer.h", 1),
           APP("checked", "/w/gpu_util.h", 2), APP("main", "/w/a.cu", 5));
    EXPECT("a.cpp:5 main", MT_VIA_TORCH, "cudaMemcpyAsync", NATIVE("/t/libtorch_cuda.so", "copy"),
           APP("to", "/t/include/ATen/core/TensorBody.h", 1), APP("main", "/w/a.cpp", 5));
}

static void a_stripped_binary_gives_the_programs_own_frame(void **state)
{
    (void)state;
    const frame other = NAMELESS(PLAIN);
    EXPECT("app+0x300", MT_VIA_CUDA, "cudaMemcpy", DRIVER, other, other, other);
    EXPECT("app+0x400", MT_VIA_CUDA, "cudaMemcpyToSymbol", DRIVER, other, NAMELESS(RETURNS_RESULT),
           other, other);
    EXPECT("app+0x700", MT_VIA_CUDA, "cuLaunchKernel", DRIVER, other, NAMELESS(LAUNCH_ENTRY),
           NAMELESS(RETURNS_RESULT), other, NAMELESS(RETURNS_NOTHING), other, other);
    EXPECT("app+0x200", MT_VIA_CUDA, "cuLaunchKernel", DRIVER, other, other);
    EXPECT("app+0x200", MT_VIA_CUDA, "cuMemcpyHtoD", DRIVER, other, other);
    EXPECT("app+0x300", MT_VIA_CUDA, "cudaMemcpy", DRIVER, NATIVE("/c/libcudart.so.13", ""), other,
           other);
}

static void python_gives_the_users_line(void **state)
{
    (void)state;
    const frame interpreter = NATIVE("/env/bin/python3.12", "_PyEval_EvalFrameDefault");
    EXPECT("train.py:42 step", MT_VIA_TORCH, "cudaMemcpyAsync",
           NATIVE("/env/lib/libmkl_rt.so", "f"), interpreter,
           PYTHON("to", PACKAGES "torch/nn/modules/module.py", 9),
           PYTHON("inner", "/env/lib/python3.12/contextlib.py", 81),
           PYTHON("step", "/w/train.py", 42), PYTHON("<module>", "/w/train.py", 99));
    EXPECT("op.cu:3 forward", MT_VIA_CUDA, "cudaMemcpy", APP("forward", "/w/op.cu", 3), interpreter,
           PYTHON("step", "/w/train.py", 42));
    EXPECT("cli.py:7 main", MT_VIA_CUPY, "cudaMemcpy", NATIVE(PACKAGES "cupy/_core/core.so", "f"),
           interpreter, PYTHON("main", PACKAGES "mytool/cli.py", 7),
           PYTHON("run", "<frozen runpy>", 88));
    EXPECT("a.py:4 <module> (main thread was here)", MT_VIA_JAX, "cuMemcpyHtoDAsync",
           NATIVE(PACKAGES "jax_plugins/xla_cuda_plugin.so", ""), PYTHON(MT_BORROWED_FRAMES, "", 0),
           PYTHON("<module>", "/w/a.py", 4));
}

static void a_site_shows_the_stack_of_its_copy(void **state)
{
    (void)state;
    static const char *const apis[] = {"cudaMalloc", "cudaMemcpy", "cudaStreamSynchronize"};
    mt_writer *writer = begin_trace("t", (mt_writer_options){0});
    for (size_t i = 0; i < MT_COUNT_OF(apis); i++) {
        mt_writer_string(writer, apis[i]);
        write_stack(writer, (const frame[]){
                                DRIVER, NATIVE(apis[i], apis[i]), APP("main", "/w/a.cu", 7), {0}});
    }
    end_trace(writer);
    mt_trace *trace = open_trace("t");
    mt_sites *sites = mt_sites_new(NULL, 0);
    const mt_site *site = mt_sites_of_call(sites, trace, 1, 1);
    assert_ptr_equal(mt_sites_of_call(sites, trace, 2, 2), site);
    assert_ptr_equal(mt_sites_of_call(sites, trace, 3, 3), site);
    assert_string_equal(site->stack[0].function, "cudaMemcpy");
    mt_sites_free(sites);
    mt_trace_close(trace);
}

static void an_empty_stack_has_a_site_too(void **state)
{
    (void)state;
    expect("(no stack)", MT_VIA_CUDA, "cudaMemcpy", &(frame){0});
}

#define MODULE_PY PACKAGES "torch/nn/modules/module.py"
#define TORCH(name) NATIVE(PACKAGES "torch/lib/libtorch_cpu.so", name)
#define USER_LINE(number) PYTHON("main", "/w/infer.py", number)
#define STACK(...) ((const frame[]){__VA_ARGS__, {0}})

static void an_origin_is_the_site_and_the_telling_library_line(void **state)
{
    (void)state;
    const frame wrapper = PYTHON("_call_impl", MODULE_PY, 1750);
    const char *heads = PACKAGES "torchvision/models/detection/roi_heads.py";
    const struct {
        const frame *frames;
        size_t origin;
        const char *label;
    } cases[] = {
        {STACK(PYTHON("paste", heads, 436), wrapper, USER_LINE(20)), 0,
         "infer.py:20 main -> roi_heads.py:436 paste"},
        {STACK(PYTHON("__iter__", PACKAGES "torch/_tensor.py", 9), PYTHON("paste", heads, 436),
               PYTHON("forward", heads, 800), USER_LINE(20)),
         0, "infer.py:20 main -> roi_heads.py:436 paste"},
        {STACK(PYTHON("paste", heads, 437), USER_LINE(20)), 1,
         "infer.py:20 main -> roi_heads.py:437 paste"},
        {STACK(PYTHON("paste", heads, 436), USER_LINE(21)), 2,
         "infer.py:21 main -> roi_heads.py:436 paste"},
        {STACK(PYTHON("convert", MODULE_PY, 1329), PYTHON("_apply", MODULE_PY, 930), USER_LINE(20)),
         3, "infer.py:20 main -> module.py:1329 convert"},
        {STACK(wrapper, PYTHON("inner", "/env/lib/python3.12/contextlib.py", 81), USER_LINE(20)), 4,
         "infer.py:20 main"},
        /* A library that calls the user's code is no part of the origin. */
        {STACK(USER_LINE(20), PYTHON("fit", PACKAGES "lightning/trainer.py", 5), USER_LINE(30)), 4,
         "infer.py:20 main"},
    };
    mt_writer *writer = begin_trace("t", (mt_writer_options){0});
    for (size_t i = 0; i < MT_COUNT_OF(cases); i++)
        write_stack(writer, cases[i].frames);
    end_trace(writer);
    mt_trace *trace = open_trace("t");
    mt_sites *sites = mt_sites_new(NULL, 0);
    for (size_t i = 0; i < MT_COUNT_OF(cases); i++) {
        size_t origin = mt_sites_origin(sites, trace, i + 1, 0);
        assert_int_equal(origin, cases[i].origin);
        assert_string_equal(mt_sites_origin_label(sites, origin), cases[i].label);
        assert_ptr_equal(mt_sites_origin_site(sites, origin),
                         mt_sites_of_call(sites, trace, i + 1, 0));
        assert_string_equal(mt_sites_stack(sites, trace, i + 1, 0).items[0].function,
                            cases[i].frames[0].function);
    }
    assert_int_equal(mt_sites_origin_count(sites), 5);
    assert_int_equal(mt_sites_origin_library(sites, 1)->line, 437);
    assert_null(mt_sites_origin_library(sites, 4));
    assert_int_equal(mt_sites_stack(sites, trace, 0, 0).count, 0);
    mt_sites_free(sites);
    mt_trace_close(trace);
}

static void expect_clues(unsigned clues, const frame *frames)
{
    mt_writer *writer = begin_trace("t", (mt_writer_options){0});
    uint64_t stack = write_stack(writer, frames);
    end_trace(writer);
    mt_trace *trace = open_trace("t");
    mt_sites *sites = mt_sites_new(NULL, 0);
    assert_int_equal(mt_sites_clues(sites, trace, stack, 0), clues);
    mt_sites_free(sites);
    mt_trace_close(trace);
    unlink("t");
}

static void a_stack_tells_why_the_framework_called(void **state)
{
    (void)state;
    const frame copy = TORCH("at::native::copy_");
    const frame dispatch = TORCH("at::_ops::copy_::call");
    expect_clues(0, STACK(TORCH("at::native::copy_impl"), copy, dispatch, USER_LINE(1)));
    expect_clues(MT_CLUE_TEMPORARY, STACK(copy, dispatch, TORCH(""), copy, dispatch));
    expect_clues(MT_CLUE_EMPTY_CACHE,
                 STACK(PYTHON("empty_cache", PACKAGES "torch/cuda/memory.py", 2), USER_LINE(1)));
    expect_clues(MT_CLUE_WEIGHTS | MT_CLUE_TEMPORARY,
                 STACK(copy, copy, PYTHON("_apply", MODULE_PY, 2), USER_LINE(1)));
    expect_clues(MT_CLUE_FROM_LIST, STACK(copy, TORCH("torch::utils::tensor_ctor")));
    expect_clues(MT_CLUE_SCALAR,
                 STACK(TORCH("at::_ops::item::call"), TORCH("at::native::is_nonzero")));
    expect_clues(MT_CLUE_INDEX, STACK(TORCH("at::_ops::nonzero::call")));
    expect_clues(0, STACK(TORCH("at::_ops::nonzero_static::call")));
    expect_clues(MT_CLUE_ASARRAY,
                 STACK(PYTHON("asarray", PACKAGES "cupy/_creation/from_data.py", 2)));
    /* The user's own functions may have any name. */
    expect_clues(0, STACK(PYTHON("empty_cache", "/w/a.py", 2), PYTHON("_apply", "/w/a.py", 9)));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_SCRATCH(cuda_is_passed_over),
        IN_SCRATCH(libraries_and_skipped_wrappers_are_passed_over),
        IN_SCRATCH(a_stripped_binary_gives_the_programs_own_frame),
        IN_SCRATCH(python_gives_the_users_line),
        IN_SCRATCH(a_site_shows_the_stack_of_its_copy),
        IN_SCRATCH(an_origin_is_the_site_and_the_telling_library_line),
        IN_SCRATCH(a_stack_tells_why_the_framework_called),
        IN_SCRATCH(an_empty_stack_has_a_site_too),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
