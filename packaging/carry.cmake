# Run by cpack between staging the files and making the tarball.
execute_process(
  COMMAND ${CMAKE_CURRENT_LIST_DIR}/carry-libraries
          ${CPACK_TEMPORARY_DIRECTORY} ${CPACK_MEMTRACE_COMMAND} ${CPACK_MEMTRACE_OPENED}
  COMMAND_ERROR_IS_FATAL ANY)
