# Adding a subcommand is adding its cmd_NAME.c.
file(GLOB sources CONFIGURE_DEPENDS *.c try/*.c)
list(FILTER sources EXCLUDE REGEX "/main\\.c$")
foreach(source ${sources})
  if(source MATCHES "/cmd_([a-z]+)\\.c$")
    string(APPEND command_rows "X(${CMAKE_MATCH_1}) ")
  endif()
endforeach()
configure_file(commands.c.in commands.c @ONLY)

add_library(mt_commands STATIC ${sources} ${CMAKE_CURRENT_BINARY_DIR}/commands.c)
target_link_libraries(mt_commands PUBLIC mt_report ${CMAKE_DL_LIBS})

add_executable(memtrace main.c)
target_link_libraries(memtrace PRIVATE mt_commands)

include(${PROJECT_SOURCE_DIR}/cmake/speed.cmake)
