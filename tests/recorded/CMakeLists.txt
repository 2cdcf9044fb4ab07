add_executable(scrub scrub.c)
target_link_libraries(scrub PRIVATE mt_report)

add_executable(recorded_test recorded_test.c)
target_link_libraries(recorded_test PRIVATE mt_report PkgConfig::CMOCKA)
target_compile_definitions(recorded_test PRIVATE TEST_DATA="${PROJECT_SOURCE_DIR}/tests/data")
add_test(NAME recorded COMMAND recorded_test)
