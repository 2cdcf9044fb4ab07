# mt_embed(TARGET NAME FILE...) gives TARGET the C text mt_embedded_NAME: the files, one after
# another. JavaScript modules become one module, by losing their imports and exports.
if(CMAKE_SCRIPT_MODE_FILE)
  foreach(file ${FILES})
    file(READ ${file} text)
    if(file MATCHES "\\.js$")
      string(REGEX REPLACE "\nimport {[^}]*} from \"[^\"]*\";" "" text "${text}")
      string(REPLACE "\nexport " "\n" text "${text}")
    endif()
    string(APPEND whole "${text}")
  endforeach()
  string(HEX "${whole}" hex)
  string(REGEX REPLACE "(..)" "\\\\x\\1" hex "${hex}")
  file(WRITE ${OUTPUT}
    "#include \"report/output/embedded.h\"\n\nconst char mt_embedded_${NAME}[] = \"${hex}\";\n")
  return()
endif()

function(mt_embed target name)
  set(output ${CMAKE_CURRENT_BINARY_DIR}/embedded_${name}.c)
  list(TRANSFORM ARGN PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/ OUTPUT_VARIABLE files)
  add_custom_command(OUTPUT ${output}
    COMMAND ${CMAKE_COMMAND} -DNAME=${name} "-DFILES=${files}" -DOUTPUT=${output}
      -P ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
    DEPENDS ${files} ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
    VERBATIM)
  target_sources(${target} PRIVATE ${output})
endfunction()
