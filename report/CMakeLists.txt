# Adding a rule or a renderer is adding its file.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
add_library(mt_report STATIC ${sources})
target_link_libraries(mt_report PUBLIC mt_trace PkgConfig::JANSSON m pthread)
include(${PROJECT_SOURCE_DIR}/cmake/bundled_references.cmake)
target_link_libraries(mt_report PRIVATE PkgConfig::LIBDW ${DEMANGLER_LIBRARY})
target_include_directories(mt_report SYSTEM PRIVATE ${DEMANGLER_INCLUDE_DIR})
