# Black-box tests of libmemtrace-boost.so. The same programs run on the stand-ins and on a GPU.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/bin)
set(cases programs/cases.c programs/staging_cases.c programs/memory_cases.c)

add_custom_target(boost_tests)
add_dependencies(boost_tests memtrace_boost standin_cuda)
function(add_boost_program name library)
  add_executable(boost-${name} ${ARGN})
  target_link_libraries(boost-${name} PRIVATE ${library} mt_options mt_cuda_headers
    ${CMAKE_DL_LIBS} pthread)
  add_dependencies(boost_tests boost-${name})
endfunction()
add_boost_program(no-cuda "" programs/no_cuda.c)
add_boost_program(standin-cases standin_cuda ${cases})
add_library(boost-constructor MODULE programs/constructor.c)
target_link_libraries(boost-constructor PRIVATE standin_cuda mt_options mt_cuda_headers pthread)
set_target_properties(boost-constructor PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
add_dependencies(boost_tests boost-constructor)
foreach(runtime 12 13 _static)
  string(REPLACE _ "" name ${runtime})
  add_boost_program(standin-mix-${name} standin_cudart${runtime} programs/mix.c
    programs/stir_standin.c)
endforeach()
add_boost_program(standin-mix-per-thread standin_cudart13 programs/mix.c programs/stir_standin.c)
target_compile_definitions(boost-standin-mix-per-thread PRIVATE CUDA_API_PER_THREAD_DEFAULT_STREAM)

add_boost_program(route-test PkgConfig::CMOCKA route_test.c
  ${PROJECT_SOURCE_DIR}/interpose/boost/route.c)
add_test(NAME boost.route COMMAND boost-route-test)
set_tests_properties(boost.route PROPERTIES LABELS boost)

add_test(NAME boost.threads_and_remedies
  COMMAND python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/standin_test.py)
set_tests_properties(boost.threads_and_remedies PROPERTIES LABELS boost TIMEOUT 900 SKIP_RETURN_CODE 77
  ENVIRONMENT "BUILD=${PROJECT_BINARY_DIR};SANITIZERS=${MEMTRACE_SANITIZE}")

if(MEMTRACE_HAVE_KERNELS)
  set(mix programs/mix.c programs/stir.cu)
  mt_cuda_example(boost-mix-static "CUDA::cudart_static;pthread" ${mix})
  mt_cuda_example(boost-mix-shared "CUDA::cudart;pthread" ${mix})
  mt_cuda_example(boost-mix-per-thread "CUDA::cudart_static;pthread" ${mix})
  target_compile_definitions(example-boost-mix-per-thread PRIVATE CUDA_API_PER_THREAD_DEFAULT_STREAM)
  mt_cuda_example(boost-cases "CUDA::cuda_driver;${CMAKE_DL_LIBS}" ${cases})
  mt_cuda_example(boost-copy-speed "CUDA::cuda_driver;${CMAKE_DL_LIBS}" programs/copy_speed.c)

  add_test(NAME gpu.boost COMMAND python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/gpu_test.py)
  set_tests_properties(gpu.boost PROPERTIES SKIP_RETURN_CODE 77 RUN_SERIAL ON LABELS gpu
    ENVIRONMENT "BUILD=${PROJECT_BINARY_DIR}")
endif()
