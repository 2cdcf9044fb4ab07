# Tests of the library's parts, which need the toolkit's headers. Each *_test.c is one program.
pkg_check_modules(LIBELF REQUIRED IMPORTED_TARGET libelf)
file(GLOB tests CONFIGURE_DEPENDS *_test.c)
foreach(source ${tests})
  get_filename_component(name ${source} NAME_WE)
  add_executable(interpose_${name} ${source})
  target_link_libraries(interpose_${name} PRIVATE mt_interpose PkgConfig::CMOCKA)
  add_test(NAME interpose.${name} COMMAND interpose_${name})
endforeach()

add_executable(live-ranges live_ranges.c)
target_link_libraries(live-ranges PRIVATE mt_interpose)
set_target_properties(live-ranges PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

add_dependencies(interpose_table_test memtrace_preload)
target_link_libraries(interpose_table_test PRIVATE PkgConfig::LIBELF ${MEMTRACE_CUPTI_LIBRARY})
target_compile_definitions(interpose_table_test PRIVATE
  LIBCUDART="${CUDA_CUDART}" LIBMEMTRACE="$<TARGET_FILE:memtrace_preload>"
  MANUAL="${PROJECT_SOURCE_DIR}/docs/capture.md")
