# The build tree has the installed layout, so programs find their companions in one way.
set(KERNWIRE_PRIVATE_DIR lib/kernwire)

# All that gets installed: the programs, their companions and the probe.
add_custom_target(programs)

function(kernwire_program name directory)
  add_executable(${name} ${ARGN})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${directory})
  add_dependencies(programs ${name})
  install(TARGETS ${name} RUNTIME DESTINATION ${directory})
endfunction()

# Fails the configuration if a file in this folder includes a header from a folder not named.
function(kernwire_may_include)
  file(GLOB_RECURSE sources ${CMAKE_CURRENT_SOURCE_DIR}/*.cc ${CMAKE_CURRENT_SOURCE_DIR}/*.h)
  list(JOIN ARGN "|" allowed)
  foreach(source IN LISTS sources)
    file(STRINGS ${source} includes REGEX "^#include \"[a-z_]+/")
    list(FILTER includes EXCLUDE REGEX "^#include \"(${allowed})")
    if(includes)
      message(FATAL_ERROR "${source} may include only from ${ARGN}, but has: ${includes}")
    endif()
  endforeach()
endfunction()
