# What `cmake --install` and `cpack` deliver. The folders are fixed, not the platform's, because
# each part finds the others by its own place.
set(generated ${PROJECT_BINARY_DIR}/share)
set(man_page ${generated}/man/man1/memtrace.1)
set(completion ${generated}/bash-completion/completions/memtrace)
file(MAKE_DIRECTORY ${generated}/man/man1 ${generated}/bash-completion/completions)
add_custom_command(OUTPUT ${man_page} ${completion}
  COMMAND memtrace --man-page > ${man_page}
  COMMAND memtrace --bash-completion > ${completion}
  DEPENDS memtrace)
add_custom_target(manual ALL DEPENDS ${man_page} ${completion})

# The older DT_RPATH also serves the libraries that the carried ones need.
set_target_properties(memtrace PROPERTIES INSTALL_RPATH "$ORIGIN/../lib/memtrace")
target_link_options(memtrace PRIVATE -Wl,--disable-new-dtags)

install(TARGETS memtrace DESTINATION bin)
install(FILES ${man_page} DESTINATION share/man/man1)
install(FILES ${completion} DESTINATION share/bash-completion/completions)
install(FILES README.md DESTINATION share/doc/memtrace OPTIONAL)
install(DIRECTORY docs DESTINATION share/doc/memtrace OPTIONAL)

# The tracer opens these two by name, so no linker lists them.
set(CPACK_MEMTRACE_OPENED "")
if(TARGET memtrace_preload)
  install(TARGETS memtrace_preload DESTINATION lib)
  find_library(MEMTRACE_LIBUNWIND_FILE libunwind.so.8)
  find_library(MEMTRACE_CUPTI_FILE libcupti.so.${CUDAToolkit_VERSION_MAJOR}
    HINTS ${CUDAToolkit_LIBRARY_DIR} ${CUDAToolkit_BIN_DIR}/../extras/CUPTI/lib64)
  set(CPACK_MEMTRACE_OPENED ${MEMTRACE_LIBUNWIND_FILE} ${MEMTRACE_CUPTI_FILE})
endif()

set(CPACK_GENERATOR TGZ)
set(CPACK_PACKAGE_FILE_NAME memtrace-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_MEMTRACE_COMMAND ${PROJECT_BINARY_DIR}/bin/memtrace)
set(CPACK_PRE_BUILD_SCRIPTS ${PROJECT_SOURCE_DIR}/packaging/carry.cmake)
include(CPack)
