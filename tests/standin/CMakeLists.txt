# Stand-ins for NVIDIA's libraries. Each lies alone in a folder under STANDIN_DIR, so that a test
# puts a machine together with LD_LIBRARY_PATH.
set(STANDIN_DIR ${CMAKE_CURRENT_BINARY_DIR} PARENT_SCOPE)

add_library(standin_lookup STATIC lookup.c)
target_link_libraries(standin_lookup PUBLIC mt_options mt_cuda_headers ${CMAKE_DL_LIBS} pthread)
target_compile_definitions(standin_lookup PUBLIC CUDA_ENABLE_DEPRECATED __CUDA_DEPRECATED=)

function(add_standin target name version)
  add_library(${target} SHARED ${ARGN})
  target_link_libraries(${target} PRIVATE standin_lookup)
  target_compile_definitions(${target} PRIVATE STANDIN_ABI=${version})
  # As in NVIDIA's libraries, calls within the library cannot be interposed.
  target_link_options(${target} PRIVATE -Wl,-Bsymbolic)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name} SOVERSION ${version}
    LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${name}${version})
endfunction()

# NVIDIA gives every symbol of libcudart and libcupti the library's own name as its version.
function(add_versioned_standin target name version)
  add_standin(${target} ${name} ${version} ${ARGN})
  set(soname lib${name}.so.${version})
  configure_file(versions.map.in ${soname}.map @ONLY)
  target_link_options(${target} PRIVATE
    -Wl,--version-script=${CMAKE_CURRENT_BINARY_DIR}/${soname}.map)
endfunction()

file(GLOB driver CONFIGURE_DEPENDS driver/*.c)
file(GLOB runtime CONFIGURE_DEPENDS runtime/*.c)
file(GLOB cupti CONFIGURE_DEPENDS cupti/*.c)

add_library(standin_driver OBJECT ${driver})
target_link_libraries(standin_driver PRIVATE standin_lookup)
add_standin(standin_cuda cuda 1 $<TARGET_OBJECTS:standin_driver>)
# The same under another name, so that the runtime works and the tracer has no driver to ask.
add_standin(standin_hidden hidden 1 $<TARGET_OBJECTS:standin_driver>)
foreach(abi 12 13)
  add_versioned_standin(standin_cudart${abi} cudart ${abi} ${runtime})
  target_compile_definitions(standin_cudart${abi} INTERFACE STANDIN_ABI=${abi})
  add_versioned_standin(standin_cupti${abi} cupti ${abi} ${cupti})
endforeach()

# A second copy under another name, as a Python wheel brings it, with the older table of symbols.
add_versioned_standin(standin_cudart_private cudart 13 ${runtime})
target_compile_definitions(standin_cudart_private INTERFACE STANDIN_ABI=13)
target_link_options(standin_cudart_private PRIVATE -Wl,--hash-style=sysv)
set_target_properties(standin_cudart_private PROPERTIES OUTPUT_NAME cudart-private)

add_library(standin_cudart_static STATIC ${runtime})
target_link_libraries(standin_cudart_static PRIVATE standin_lookup)
target_compile_definitions(standin_cudart_static PUBLIC STANDIN_ABI=${CUDAToolkit_VERSION_MAJOR}
                                                 PRIVATE STANDIN_STATIC)

# A machine with no driver, even where the real one is installed: the loader stops at this file.
file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/broken/libcuda.so.1 "")
