find_package(Python3 3.9 QUIET COMPONENTS Interpreter)
if(Python3_FOUND)
  add_test(NAME calibrate
    COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/calibrate_test.py ${PROJECT_BINARY_DIR})
endif()
