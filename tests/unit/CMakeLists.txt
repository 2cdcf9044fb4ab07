# Each *_test.c is one cmocka program; the other files are helpers that all of them may use.
file(GLOB tests CONFIGURE_DEPENDS *_test.c)
foreach(source ${tests})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE mt_report PkgConfig::CMOCKA)
  target_compile_definitions(${name} PRIVATE TEST_DATA="${PROJECT_SOURCE_DIR}/tests/data")
  add_test(NAME unit.${name} COMMAND ${name})
endforeach()

# These test parts of the command.
foreach(name candidates_test contest_test)
  target_link_libraries(${name} PRIVATE mt_commands)
endforeach()

# It looks up its own lines, in any build type.
target_compile_options(sites_test PRIVATE -g)
target_link_options(sites_test PRIVATE -Wl,--build-id)
# It also gets a stripped copy of itself, whose debug file lies where no search finds it.
set(split ${CMAKE_CURRENT_BINARY_DIR}/split)
target_compile_definitions(sites_test PRIVATE SPLIT_DIR="${split}")
add_custom_command(TARGET sites_test POST_BUILD
  COMMAND ${CMAKE_COMMAND} -E make_directory ${split}/withheld
  COMMAND ${CMAKE_OBJCOPY} --only-keep-debug $<TARGET_FILE:sites_test> ${split}/withheld/app.debug
  COMMAND ${CMAKE_OBJCOPY} --strip-all --add-gnu-debuglink=${split}/withheld/app.debug
          $<TARGET_FILE:sites_test> ${split}/app)

# It reads the toolkit's headers as text, where there are any.
if(MEMTRACE_HAVE_CUDA)
  find_path(MEMTRACE_CUDA_INCLUDE_DIR driver_types.h HINTS ${CUDAToolkit_INCLUDE_DIRS} REQUIRED)
  target_compile_definitions(failures_test PRIVATE CUDA_INCLUDE_DIR="${MEMTRACE_CUDA_INCLUDE_DIR}")
endif()
