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
target_link_libraries(interpose_table_test PRIVATE PkgConfig::LIBELF)
target_compile_definitions(interpose_table_test PRIVATE
  CUPTI_HEADERS="${MEMTRACE_CUPTI_INCLUDE_DIR}"
  LIBCUDART="${CUDA_CUDART}" LIBMEMTRACE="$<TARGET_FILE:memtrace_preload>"
  MANUAL="${PROJECT_SOURCE_DIR}/docs/commands.md")

# The same test against the newest toolkit of conda-forge, which .ci/run installs. Without it, ctest
# lists the test as disabled.
set(newest ${PROJECT_SOURCE_DIR}/.platforms/cuda/targets/x86_64-linux)
add_test(NAME interpose.table_test.newest COMMAND interpose_newest_table_test)
if(EXISTS ${newest}/include/cupti.h)
  add_executable(interpose_newest_table_test table_test.c
    ${PROJECT_SOURCE_DIR}/interpose/calls/arguments.c ${PROJECT_SOURCE_DIR}/interpose/calls/calls.c)
  add_dependencies(interpose_newest_table_test memtrace_preload)
  target_include_directories(interpose_newest_table_test SYSTEM PRIVATE ${newest}/include)
  target_link_libraries(interpose_newest_table_test PRIVATE mt_options PkgConfig::CMOCKA
    PkgConfig::LIBELF ${CMAKE_DL_LIBS})
  target_compile_definitions(interpose_newest_table_test PRIVATE CUPTI_HEADERS="${newest}/include"
    LIBCUDART="${newest}/lib/libcudart.so" LIBMEMTRACE="$<TARGET_FILE:memtrace_preload>"
    MANUAL="${PROJECT_SOURCE_DIR}/docs/commands.md")
else()
  set_tests_properties(interpose.table_test.newest PROPERTIES DISABLED ON)
endif()
