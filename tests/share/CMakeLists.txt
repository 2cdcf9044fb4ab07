# diff, the exports and the HTML page, through the command.
add_executable(make-trace make_trace.c)
target_link_libraries(make-trace PRIVATE mt_report PkgConfig::CMOCKA)

foreach(name diff filter sqlite)
  add_test(NAME share.${name} COMMAND python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/${name}_test.py)
endforeach()
foreach(name page perfetto)
  add_test(NAME share.${name} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/with-node ${name}_test.js
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
endforeach()
set(tests share.diff share.filter share.sqlite share.page share.perfetto)
# A sanitizer would find nothing in a second browser that it missed in the first.
if(NOT MEMTRACE_SANITIZE)
  add_test(NAME share.page.firefox
    COMMAND env TEST_BROWSER=firefox ${CMAKE_CURRENT_SOURCE_DIR}/with-node page_test.js
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  list(APPEND tests share.page.firefox)
endif()
set_tests_properties(${tests} PROPERTIES
  TIMEOUT 600 SKIP_RETURN_CODE 77
  ENVIRONMENT "BUILD=${PROJECT_BINARY_DIR};PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/command")
