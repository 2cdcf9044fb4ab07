file(GLOB boost_sources CONFIGURE_DEPENDS *.c)
add_library(memtrace_boost SHARED ${boost_sources})
target_link_libraries(memtrace_boost PRIVATE mt_options mt_cuda_headers ${CMAKE_DL_LIBS} pthread)
# nodelete: programs keep pointers to the wrappers until the process ends.
target_link_options(memtrace_boost PRIVATE LINKER:-z,now LINKER:-z,nodelete)
set_target_properties(memtrace_boost PROPERTIES OUTPUT_NAME memtrace-boost)
install(TARGETS memtrace_boost DESTINATION lib)
