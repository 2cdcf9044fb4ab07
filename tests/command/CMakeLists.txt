# The memtrace command as a user meets it. A sanitized tracer cannot be preloaded into a shell.
set(scripts frame files width)
if(MEMTRACE_HAVE_CUDA AND NOT MEMTRACE_SANITIZE)
  list(APPEND scripts run try)
  add_library(scripted_clock MODULE scripted_clock.c)
  target_link_libraries(scripted_clock PRIVATE mt_options)
endif()
foreach(name ${scripts})
  add_test(NAME command.${name} COMMAND python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/${name}_test.py)
  set_tests_properties(command.${name} PROPERTIES TIMEOUT 120
    ENVIRONMENT "BUILD=${PROJECT_BINARY_DIR};CMAKE=${CMAKE_COMMAND}")
endforeach()
