# Adding a case is adding its file. cases/NAME.cu becomes the example program field-NAME, and
# advice/NAME.cu becomes advice-NAME.
function(mt_field_suite suite folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cu)
  foreach(source ${sources})
    get_filename_component(name ${source} NAME_WE)
    set(libraries CUDA::cudart pthread)
    file(STRINGS ${source} uses_cublas REGEX "#include <cublas")
    if(uses_cublas)
      if(NOT TARGET CUDA::cublas OR NOT MEMTRACE_CUBLAS_HEADER)
        continue()
      endif()
      list(APPEND libraries CUDA::cublas)
    endif()
    mt_cuda_example(${suite}-${name} "${libraries}" ${source} $<TARGET_OBJECTS:mt_field_frame>)
    # Optimised host code keeps the checksums short, whatever the build type.
    target_compile_options(example-${suite}-${name} PRIVATE -O2)
    target_compile_features(example-${suite}-${name} PRIVATE cuda_std_17)
    add_dependencies(field-cases example-${suite}-${name})
  endforeach()
endfunction()

if(MEMTRACE_HAVE_KERNELS)
  find_file(MEMTRACE_CUBLAS_HEADER cublas_v2.h PATHS ${CUDAToolkit_INCLUDE_DIRS} NO_DEFAULT_PATH)
  add_library(mt_field_frame OBJECT frame.c)
  mt_cuda_sources(mt_field_frame)
  add_custom_target(field-cases)
  mt_field_suite(field cases)
  mt_field_suite(advice advice)

  # Without line numbers, as a package's allocator is, so that the finding is at the Python line.
  add_library(mt_managed_allocator MODULE managed_allocator.c)
  mt_cuda_sources(mt_managed_allocator)
  target_compile_options(mt_managed_allocator PRIVATE -g0)
  target_link_options(mt_managed_allocator PRIVATE -fno-sanitize=all)
  target_link_libraries(mt_managed_allocator PRIVATE CUDA::cudart)
  set_target_properties(mt_managed_allocator PROPERTIES PREFIX "" OUTPUT_NAME advice-allocator
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/libexec/memtrace/examples
    BUILD_RPATH ${CUDAToolkit_LIBRARY_DIR} INSTALL_RPATH ${CUDAToolkit_LIBRARY_DIR})
  install(TARGETS mt_managed_allocator DESTINATION libexec/memtrace/examples
    COMPONENT examples EXCLUDE_FROM_ALL)
  add_dependencies(examples mt_managed_allocator)
  add_dependencies(field-cases mt_managed_allocator)
endif()

add_test(NAME field.score COMMAND python3 -B ${PROJECT_SOURCE_DIR}/tools/field score
  --build ${PROJECT_BINARY_DIR})
set_tests_properties(field.score PROPERTIES SKIP_RETURN_CODE 77)

foreach(name cases coverage judge)
  add_test(NAME field.${name} COMMAND python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/${name}_test.py)
  set_tests_properties(field.${name} PROPERTIES ENVIRONMENT PYTHONPATH=${PROJECT_SOURCE_DIR}/tools)
endforeach()
