find_package(Python3 3.9 QUIET COMPONENTS Interpreter)
if(Python3_FOUND)
  add_test(NAME calibrate
    COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/calibrate_test.py ${PROJECT_BINARY_DIR})
endif()

add_executable(point_test point_test.c ${PROJECT_SOURCE_DIR}/kernels/reference/point.c)
target_link_libraries(point_test PRIVATE mt_options PkgConfig::CMOCKA)
add_test(NAME calibrate.point COMMAND point_test)
