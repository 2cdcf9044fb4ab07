# A report makes hundreds of small calls across files for each copy, so the command is optimised as
# a whole. None of this changes a result.
if(NOT CMAKE_C_COMPILER_ID STREQUAL "GNU" OR MEMTRACE_SANITIZE OR NOT CMAKE_BUILD_TYPE MATCHES "^Rel")
  return()
endif()

# The libraries hold plain code too, which the tests link in far less time.
foreach(target mt_trace mt_report)
  target_compile_options(${target} PRIVATE -flto -ffat-lto-objects)
endforeach()
target_link_options(memtrace PRIVATE -flto=auto)
target_link_options(mt_report INTERFACE
  $<$<NOT:$<STREQUAL:$<TARGET_PROPERTY:NAME>,memtrace>>:-fno-lto>)

# GCC's own memset is `rep stos`, which is slow to start.
set(flags -O3 -fno-trapping-math -fno-builtin-memset)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  # Prefetch for writing, or each write still has to take the line from the other thread's core.
  list(APPEND flags -mprfchw)
endif()
target_compile_options(mt_report PRIVATE ${flags})
