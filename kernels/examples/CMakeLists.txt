# The upload example, in each way that a program can reach the runtime.
add_library(mt_upload OBJECT upload.cu)
mt_cuda_sources(mt_upload)
mt_cuda_example(upload CUDA::cudart_static $<TARGET_OBJECTS:mt_upload>)
mt_cuda_example(upload-shared CUDA::cudart $<TARGET_OBJECTS:mt_upload>)
mt_cuda_example(upload-stripped CUDA::cudart_static $<TARGET_OBJECTS:mt_upload>)
target_link_options(example-upload-stripped PRIVATE -s)
mt_cuda_example(upload-per-thread CUDA::cudart upload.cu)
target_compile_options(example-upload-per-thread PRIVATE --default-stream=per-thread)
