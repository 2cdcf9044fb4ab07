# Everything but the entry points, so that unit tests can link it without being traced.
file(GLOB sources CONFIGURE_DEPENDS
  *.c calls/*.c nvtx/*.c observe/*.c process/*.c python/*.c record/*.c stacks/*.c)
list(REMOVE_ITEM sources ${CMAKE_CURRENT_SOURCE_DIR}/observe/wrappers.c)
find_path(MEMTRACE_LIBUNWIND_INCLUDE_DIR libunwind-common.h REQUIRED)
add_library(mt_interpose STATIC ${sources})
target_include_directories(mt_interpose SYSTEM PRIVATE ${MEMTRACE_LIBUNWIND_INCLUDE_DIR})
target_link_libraries(mt_interpose PUBLIC mt_trace mt_cuda_headers ${CMAKE_DL_LIBS})
# In any other model, a thread's first use of its own data goes through the loader.
target_compile_options(mt_interpose PRIVATE -ftls-model=initial-exec)

file(GLOB cupti_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/cupti/*.c)
add_library(memtrace_preload SHARED observe/wrappers.c ${cupti_sources})
target_link_libraries(memtrace_preload PRIVATE mt_interpose)

# Recording one call passes through a dozen small modules. The wrappers stay out of this, because
# GCC's link-time optimiser loses symbol versions that are given in assembly.
if(CMAKE_C_COMPILER_ID STREQUAL "GNU" AND NOT MEMTRACE_SANITIZE)
  target_compile_options(mt_interpose PRIVATE -flto -ffat-lto-objects -fno-plt)
  target_link_options(mt_interpose INTERFACE -flto=auto)
  set_source_files_properties(room.c PROPERTIES COMPILE_OPTIONS -fno-lto) # it has assembly too
  set_source_files_properties(${PROJECT_SOURCE_DIR}/cupti/callbacks.c PROPERTIES COMPILE_OPTIONS -flto)
endif()

get_filename_component(toolkit ${CUDAToolkit_BIN_DIR} DIRECTORY)
set(MEMTRACE_BUILD_TOOLKIT ${toolkit} CACHE STRING "One more place where the tracer looks for CUPTI")
target_compile_definitions(memtrace_preload PRIVATE
  MEMTRACE_BUILD_TOOLKIT="${MEMTRACE_BUILD_TOOLKIT}")
# now: lazy binding would take the loader's time inside the calls being measured.
# nodelete: the driver keeps pointers into the library until the process ends.
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_options(memtrace_preload PRIVATE LINKER:--version-script=${exports}
  LINKER:-z,now LINKER:-z,nodelete)
set_target_properties(memtrace_preload PROPERTIES OUTPUT_NAME memtrace LINK_DEPENDS ${exports})
