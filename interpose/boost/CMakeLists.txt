file(GLOB boost_sources CONFIGURE_DEPENDS *.c)
add_library(memtrace_boost SHARED ${boost_sources})
target_link_libraries(memtrace_boost PRIVATE mt_options mt_cuda_headers ${CMAKE_DL_LIBS} pthread)
# Sanitizers call dlsym before they are ready, and our dlsym must end in a jump in every build.
set_source_files_properties(dlsym.c loader.c PROPERTIES
  COMPILE_OPTIONS "-O2;-foptimize-sibling-calls;-fno-sanitize=all")
if(MEMTRACE_SANITIZE MATCHES thread)
  target_compile_definitions(memtrace_boost PRIVATE BOOST_PLAIN_STORES)
endif()
# nodelete: programs keep pointers to the wrappers until the process ends.
# Bsymbolic: the table of entries holds our own exports, whoever else defines their names.
target_link_options(memtrace_boost PRIVATE LINKER:-z,now LINKER:-z,nodelete LINKER:-Bsymbolic)
set_target_properties(memtrace_boost PROPERTIES OUTPUT_NAME memtrace-boost)
install(TARGETS memtrace_boost DESTINATION lib)
