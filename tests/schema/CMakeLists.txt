# The JSON report against docs/result.schema.json.
add_executable(make-random-trace make_random_trace.c)
target_link_libraries(make-random-trace PRIVATE mt_report PkgConfig::CMOCKA)

add_test(NAME schema.report COMMAND python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/schema_test.py)
set_tests_properties(schema.report PROPERTIES TIMEOUT 600 SKIP_RETURN_CODE 77
  ENVIRONMENT "BUILD=${PROJECT_BINARY_DIR};PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/command")
