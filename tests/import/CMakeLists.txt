# Other tools' profiles, through the command.
add_executable(backtrace-program backtrace_program.c)
target_link_libraries(backtrace-program PRIVATE mt_options)
target_compile_options(backtrace-program PRIVATE -g -O0)

foreach(name inputs nsys torch)
  add_test(NAME import.${name} COMMAND python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/${name}_test.py)
  set_tests_properties(import.${name} PROPERTIES TIMEOUT 600
    ENVIRONMENT "BUILD=${PROJECT_BINARY_DIR};PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/command")
endforeach()
