# Each *_test.c is one cmocka program; the other files are helpers that all of them may use.
file(GLOB tests CONFIGURE_DEPENDS *_test.c)
foreach(source ${tests})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE mt_report PkgConfig::CMOCKA)
  target_compile_definitions(${name} PRIVATE TEST_DATA="${PROJECT_SOURCE_DIR}/tests/data")
  add_test(NAME unit.${name} COMMAND ${name})
endforeach()

# It looks up its own lines, in any build type.
target_compile_options(sites_test PRIVATE -g)
target_link_options(sites_test PRIVATE -Wl,--build-id)
