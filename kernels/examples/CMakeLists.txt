# The upload example, in each way that a program can reach the runtime.
add_library(mt_upload OBJECT upload.cu)
mt_cuda_sources(mt_upload)
mt_cuda_example(upload CUDA::cudart_static $<TARGET_OBJECTS:mt_upload>)
mt_cuda_example(upload-shared CUDA::cudart $<TARGET_OBJECTS:mt_upload>)
mt_cuda_example(upload-stripped CUDA::cudart_static $<TARGET_OBJECTS:mt_upload>)
target_link_options(example-upload-stripped PRIVATE -s)
mt_cuda_example(upload-per-thread CUDA::cudart upload.cu)
target_compile_options(example-upload-per-thread PRIVATE --default-stream=per-thread)

mt_cuda_example(loops CUDA::cudart_static loops.cu)

# Adding an example is adding its file: pairs/ has a slow and a fixed form, clean/ nothing to fix.
add_library(mt_example OBJECT example.c)
mt_cuda_sources(mt_example)
file(GLOB sources CONFIGURE_DEPENDS pairs/*.cu clean/*.cu)
foreach(source ${sources})
  get_filename_component(name ${source} NAME_WE)
  string(REPLACE "_" "-" name ${name})
  mt_cuda_example(${name} CUDA::cudart ${source} $<TARGET_OBJECTS:mt_example>)
endforeach()
# Its table is 16 MiB of mostly zeros.
target_compile_options(example-lazy-load PRIVATE -Xfatbin=-compress-all)
