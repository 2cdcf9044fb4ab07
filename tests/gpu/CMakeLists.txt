mt_cuda_example(driver-api CUDA::cuda_driver programs/driver_api.c)
mt_cuda_example(held-stream CUDA::cuda_driver programs/held_stream.c)
mt_cuda_example(graph CUDA::cudart_static programs/graph.cu)
add_library(mt_copy_variants OBJECT programs/copy_variants.cu)
mt_cuda_sources(mt_copy_variants)
mt_cuda_example(copy-variants CUDA::cudart_static $<TARGET_OBJECTS:mt_copy_variants>)
mt_cuda_example(copy-variants-shared CUDA::cudart $<TARGET_OBJECTS:mt_copy_variants>)
mt_cuda_example(threads "CUDA::cudart;pthread" programs/threads.cu)
mt_cuda_example(endless CUDA::cudart programs/endless.c)
mt_cuda_example(constructor "CUDA::cudart;${CMAKE_DL_LIBS}" programs/constructor.c)

add_library(constructor-plugin MODULE programs/constructor.c)
target_compile_definitions(constructor-plugin PRIVATE PLUGIN)
target_link_libraries(constructor-plugin PRIVATE CUDA::cudart pthread)
add_library(bare-cupti MODULE programs/bare_cupti.c)
target_link_libraries(bare-cupti PRIVATE ${MEMTRACE_CUPTI_LIBRARY})
foreach(module constructor-plugin bare-cupti)
  mt_cuda_sources(${module})
  set_target_properties(${module} PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/libexec/memtrace/examples)
  install(TARGETS ${module} DESTINATION libexec/memtrace/examples COMPONENT examples
    EXCLUDE_FROM_ALL)
  add_dependencies(examples ${module})
endforeach()

# Both skip on a machine with no GPU. The pairs are only run: judging their times is a benchmark.
find_package(Python3 3.9 QUIET COMPONENTS Interpreter)
if(Python3_FOUND)
  add_test(NAME gpu.checks COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/check.py
    both checks --build ${PROJECT_BINARY_DIR})
  add_test(NAME gpu.examples COMMAND Python3::Interpreter ${PROJECT_SOURCE_DIR}/tools/pairs
    measure pairs --build ${PROJECT_BINARY_DIR} --scales base --runs 1 --traces 1)
  set_tests_properties(gpu.checks gpu.examples PROPERTIES
    SKIP_RETURN_CODE 77 RUN_SERIAL ON LABELS gpu)
endif()
