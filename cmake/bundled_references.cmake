# Builds report/reference/bundled/*.json into mt_report, so that the command needs no data folder.
file(GLOB references CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/report/reference/bundled/*.json)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${references})
set(texts "")
foreach(reference ${references})
  file(READ ${reference} text HEX)
  string(REGEX REPLACE "(..)" "\\\\x\\1" text "${text}")
  string(APPEND texts "    \"${text}\",\n")
endforeach()
file(CONFIGURE OUTPUT reference_bundled.c CONTENT [[
#include "report/reference/bundled.h"

const char *const mt_bundled_references[] = {
@texts@    0,
};
]] @ONLY)
target_sources(mt_report PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/reference_bundled.c)
