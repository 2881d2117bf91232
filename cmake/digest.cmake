# kernwire_digest(TARGET NAME FILE…) makes NAME.inc for TARGET to include: a string that changes
# whenever the contents of any of the files do.

if(CMAKE_SCRIPT_MODE_FILE)
  set(digest "")
  foreach(path IN LISTS FILES)
    file(SHA256 ${path} next)
    string(SHA256 digest "${digest}${next}")
  endforeach()
  file(WRITE ${OUTPUT} "\"${digest}\"\n")
  return()
endif()

function(kernwire_digest target name)
  set(output ${CMAKE_CURRENT_BINARY_DIR}/embedded/${name}.inc)
  add_custom_command(
    OUTPUT ${output}
    COMMAND ${CMAKE_COMMAND} -DOUTPUT=${output} "-DFILES=${ARGN}" -P ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
    DEPENDS ${ARGN}
    VERBATIM)
  target_sources(${target} PRIVATE ${output})
  target_include_directories(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/embedded)
endfunction()
