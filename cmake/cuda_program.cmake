# mt_cuda_sources(TARGET): the project's flags for a target with C or CUDA sources. They stay free
# of sanitizers, whose shadow memory takes the addresses that the driver wants.
function(mt_cuda_sources target)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(${target} PRIVATE mt_cuda_headers)
  target_compile_options(${target} PRIVATE -g
    "$<$<COMPILE_LANGUAGE:C>:$<TARGET_PROPERTY:mt_options,INTERFACE_COMPILE_OPTIONS>>"
    "$<$<COMPILE_LANGUAGE:C>:-D_GNU_SOURCE;-fno-sanitize=all>"
    "$<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=-Wall,-Wextra>"
    "$<$<AND:$<COMPILE_LANGUAGE:CUDA>,$<BOOL:${MEMTRACE_WERROR}>>:--Werror=all-warnings>")
  set_target_properties(${target} PROPERTIES CUDA_RUNTIME_LIBRARY None)
endfunction()

# mt_cuda_example(NAME LIBRARY SOURCE...): libexec/memtrace/examples/NAME, linked to LIBRARY. It is
# installed only by `cmake --install BUILD --component examples`.
function(mt_cuda_example name library)
  add_executable(example-${name} ${ARGN})
  mt_cuda_sources(example-${name})
  target_link_libraries(example-${name} PRIVATE ${library})
  set_target_properties(example-${name} PROPERTIES
    OUTPUT_NAME ${name}
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/libexec/memtrace/examples
    BUILD_RPATH ${CUDAToolkit_LIBRARY_DIR}
    INSTALL_RPATH ${CUDAToolkit_LIBRARY_DIR})
  install(TARGETS example-${name} DESTINATION libexec/memtrace/examples
    COMPONENT examples EXCLUDE_FROM_ALL)
  add_dependencies(examples example-${name})
endfunction()
add_custom_target(examples)
