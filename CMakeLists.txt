cmake_minimum_required(VERSION 3.22)
project(memtrace VERSION 0.1.0 LANGUAGES C)

include(cmake/options.cmake)
include(cmake/cuda.cmake)
include(CTest)

add_subdirectory(trace)
add_subdirectory(report)
add_subdirectory(tools)
if(BUILD_TESTING)
  add_subdirectory(tests)
endif()
