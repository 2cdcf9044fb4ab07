# Static cudart, so that an installation needs only the driver.
add_executable(reference-kernels
  allocations.c buffers.c cases.c copies.c device.cu machine.c main.c passes.c point.c staging.c
  sweep.c)
mt_cuda_sources(reference-kernels)
target_link_libraries(reference-kernels PRIVATE CUDA::cudart_static ${CMAKE_DL_LIBS})
set_target_properties(reference-kernels PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/libexec/memtrace)
install(TARGETS reference-kernels DESTINATION libexec/memtrace)
