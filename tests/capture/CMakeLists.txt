# Black-box tests of libmemtrace.so. Each *_test.c is one cmocka program, which runs the programs
# of programs/ under the library, on the stand-ins, and reads their traces.
enable_language(CXX)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/lib)

add_custom_target(capture_programs)
add_dependencies(capture_programs memtrace_preload standin_cuda standin_hidden standin_cupti12
  standin_cupti13)

file(GLOB scenarios CONFIGURE_DEPENDS programs/*.c)
function(add_scenarios name runtime)
  add_executable(scenarios-${name} ${scenarios})
  target_link_libraries(scenarios-${name} PRIVATE ${runtime} standin_lookup)
  target_compile_definitions(scenarios-${name} PRIVATE ${ARGN})
  add_dependencies(capture_programs scenarios-${name})
endfunction()
add_scenarios(12 standin_cudart12)
add_scenarios(13 standin_cudart13)
add_scenarios(static standin_cudart_static)
add_scenarios(per-thread standin_cudart13 CUDA_API_PER_THREAD_DEFAULT_STREAM)
add_scenarios(static-per-thread standin_cudart_static CUDA_API_PER_THREAD_DEFAULT_STREAM)

function(add_plugin name source)
  add_library(${name}_plugin MODULE plugins/${source})
  target_link_libraries(${name}_plugin PRIVATE ${ARGN})
  add_dependencies(capture_programs ${name}_plugin)
endfunction()
add_plugin(module12 module.c mt_options mt_cuda_headers standin_cudart12)
add_plugin(module13 module.c mt_options mt_cuda_headers standin_cudart13)
add_plugin(private module.c mt_options mt_cuda_headers standin_cudart_private)
add_plugin(constructor constructor.c mt_options mt_cuda_headers standin_cudart13 pthread)
add_plugin(unversioned module.c mt_options mt_cuda_headers)
target_compile_definitions(unversioned_plugin PRIVATE STANDIN_ABI=13)
add_plugin(profiler profiler.c mt_options mt_cuda_headers standin_cupti13)
add_plugin(remedies remedies.c mt_options)
add_plugin(full_disk full_disk.c mt_options)
add_plugin(unwind unwind.c mt_options)
target_include_directories(unwind_plugin SYSTEM PRIVATE ${MEMTRACE_LIBUNWIND_INCLUDE_DIR})
add_plugin(throwing throwing.cpp)

add_executable(plugin-host plugins/host.c)
target_link_libraries(plugin-host PRIVATE mt_options ${CMAKE_DL_LIBS})
add_dependencies(capture_programs plugin-host)

# GCC's sanitizer runtime is a shared library, which must be loaded before the tracer.
set(sanitizer_runtime "")
if(CMAKE_C_COMPILER_ID STREQUAL "GNU" AND MEMTRACE_SANITIZE MATCHES "(a)ddress|(t)hread")
  execute_process(
    COMMAND ${CMAKE_C_COMPILER} -print-file-name=lib${CMAKE_MATCH_1}${CMAKE_MATCH_2}san.so
    OUTPUT_VARIABLE sanitizer_runtime OUTPUT_STRIP_TRAILING_WHITESPACE)
endif()

add_library(capture_harness STATIC harness.c checks.c)
target_link_libraries(capture_harness PUBLIC mt_trace mt_options PkgConfig::CMOCKA)
target_compile_definitions(capture_harness PUBLIC
  TRACER="$<TARGET_FILE:memtrace_preload>" SANITIZERS="${MEMTRACE_SANITIZE}"
  SANITIZER_RUNTIME="${sanitizer_runtime}"
  STANDIN_DIR="${STANDIN_DIR}" PROGRAM_DIR="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}"
  PLUGIN_DIR="${CMAKE_LIBRARY_OUTPUT_DIRECTORY}")

add_custom_target(capture_tests)
file(GLOB tests CONFIGURE_DEPENDS *_test.c)
foreach(source ${tests})
  get_filename_component(name ${source} NAME_WE)
  add_executable(capture_${name} ${source})
  target_link_libraries(capture_${name} PRIVATE capture_harness)
  add_dependencies(capture_${name} capture_programs)
  add_dependencies(capture_tests capture_${name})
  add_test(NAME capture.${name} COMMAND capture_${name})
  set_tests_properties(capture.${name} PROPERTIES LABELS capture)
endforeach()

# The tracer knows JAX by the name of its folder.
add_plugin(framework framework.c mt_options mt_cuda_headers standin_cudart13 standin_lookup)
set_target_properties(framework_plugin PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/jaxlib)
find_package(Python3 3.9...<3.16 QUIET COMPONENTS Interpreter)
set(python DEFAULT_PYTHON="$<$<BOOL:${Python3_FOUND}>:${Python3_EXECUTABLE}>")
target_compile_definitions(capture_labels_test PRIVATE ${python}
  SCRIPT="${CMAKE_CURRENT_SOURCE_DIR}/programs/script.py")
target_compile_definitions(capture_samples_test PRIVATE ${python}
  SCRIPT="${CMAKE_CURRENT_SOURCE_DIR}/programs/pauses.py")
# The same under the layouts that differ the most, where tests/labels has found them.
foreach(version 3.9 3.14t)
  foreach(name labels_test samples_test)
    if(MEMTRACE_PYTHON${version})
      add_test(NAME capture.${name}.python${version} COMMAND capture_${name})
      set_tests_properties(capture.${name}.python${version} PROPERTIES LABELS capture
        ENVIRONMENT MEMTRACE_TEST_PYTHON=${MEMTRACE_PYTHON${version}})
    endif()
  endforeach()
endforeach()

target_link_libraries(capture_memory_report_test PRIVATE PkgConfig::JANSSON)
target_compile_definitions(capture_memory_report_test PRIVATE MEMTRACE="$<TARGET_FILE:memtrace>")
add_dependencies(capture_memory_report_test memtrace)
