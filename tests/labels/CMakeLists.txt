# What labels a call besides its native stack: Python frames and NVTX ranges.
set(interpose ${PROJECT_SOURCE_DIR}/interpose)

if(MEMTRACE_HAVE_CUDA)
  add_executable(nvtx_test nvtx_test.c ${interpose}/nvtx/nvtx.c ${interpose}/nvtx/nvtx_names.c)
  set_target_properties(nvtx_test PROPERTIES ENABLE_EXPORTS ON)
  target_link_libraries(nvtx_test PRIVATE mt_trace mt_cuda_headers PkgConfig::CMOCKA ${CMAKE_DL_LIBS})
  add_test(NAME labels.nvtx COMMAND nvtx_test)
endif()

# An interpreter that was built without a sanitizer cannot load a library that was built with one.
if(MEMTRACE_SANITIZE)
  return()
endif()
file(GLOB reader CONFIGURE_DEPENDS ${interpose}/python/python*.c ${interpose}/python/viewer.c)
set(helpers dynamic.c keep.c loader.c message.c peek.c room.c)
list(TRANSFORM helpers PREPEND ${interpose}/)
add_library(python_probe MODULE python_probe.c ${reader} ${helpers})
target_link_libraries(python_probe PRIVATE mt_trace ${CMAKE_DL_LIBS})

# .ci/run installs these under .platforms/. 3.8 checks the fall-back to native frames, and 3.15t
# runs wherever it is installed. ctest lists a version that is not installed as disabled.
file(GLOB folders ${PROJECT_SOURCE_DIR}/.platforms/python*/bin $ENV{HOME}/.pyenv/versions/3.*/bin)
foreach(version 3 3.8 3.9 3.10 3.11 3.12 3.13 3.13t 3.14 3.14t 3.15 3.15t)
  find_program(MEMTRACE_PYTHON${version} python${version} HINTS /usr/bin ${folders})
  add_test(NAME labels.python${version}
    COMMAND ${MEMTRACE_PYTHON${version}} -B ${CMAKE_CURRENT_SOURCE_DIR}/python_test.py)
  set_tests_properties(labels.python${version} PROPERTIES
    ENVIRONMENT PYTHON_PROBE=$<TARGET_FILE:python_probe>
    DISABLED $<NOT:$<BOOL:${MEMTRACE_PYTHON${version}}>>)
endforeach()
