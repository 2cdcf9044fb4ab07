# Compiler settings and third-party libraries shared by every folder.
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
endif()
option(MEMTRACE_WERROR "Treat compiler warnings as errors" OFF)
set(MEMTRACE_SANITIZE "" CACHE STRING "Sanitizers for the C code, as given to -fsanitize=")

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# The build tree mirrors the installed one, so each part finds the others the same way in both.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

add_library(mt_options INTERFACE)
target_include_directories(mt_options INTERFACE ${PROJECT_SOURCE_DIR})
target_compile_definitions(mt_options INTERFACE _GNU_SOURCE MEMTRACE_VERSION="${PROJECT_VERSION}")
target_compile_options(mt_options INTERFACE
  -Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes -Wvla
  $<$<BOOL:${MEMTRACE_WERROR}>:-Werror>)
if(MEMTRACE_SANITIZE)
  target_compile_options(mt_options INTERFACE
    -fsanitize=${MEMTRACE_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  target_link_options(mt_options INTERFACE -fsanitize=${MEMTRACE_SANITIZE})
endif()

find_package(PkgConfig REQUIRED)
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)
pkg_check_modules(XXHASH REQUIRED libxxhash)
pkg_check_modules(SQLITE REQUIRED IMPORTED_TARGET sqlite3)
pkg_check_modules(YAJL REQUIRED IMPORTED_TARGET yajl)
pkg_check_modules(ZLIB REQUIRED IMPORTED_TARGET zlib)
pkg_check_modules(LIBDW REQUIRED IMPORTED_TARGET libdw libelf)
find_path(DEMANGLER_INCLUDE_DIR demangle.h PATH_SUFFIXES libiberty REQUIRED)
find_library(DEMANGLER_LIBRARY iberty REQUIRED)
