# The parts of each program, lowest first. A file may include from its own part, from those before
# it and from common/. Only main.cc stands outside the parts, and it may include from all.
#
# `cmake -DROOT=DIR -P cmake/layers.cmake` checks another tree.

set(KERNWIRE_LAYERS_common
  text os values cuda schema records reports launch terminal sandbox crypto options rpc import)
set(KERNWIRE_LAYERS_agent
  probe host diagnosis counters delivery capture health helper run ssh daemon)
set(KERNWIRE_LAYERS_server
  base http store fleet analysis query sealing api timeline engine pool web)
set(KERNWIRE_LAYERS_cli
  print collector import arguments export legacy ssh run top commands)

function(kernwire_check_layers root program)
  file(GLOB_RECURSE sources RELATIVE ${root} ${root}/${program}/*.cc ${root}/${program}/*.h)
  foreach(source IN LISTS sources)
    set(parts ${KERNWIRE_LAYERS_${program}})
    if(NOT source STREQUAL "${program}/main.cc")
      string(REGEX REPLACE "^${program}/([^/]+).*" "\\1" part ${source})
      list(FIND parts ${part} place)
      if(place EQUAL -1)
        message(SEND_ERROR "${source} is in no part. Move it, or add its folder to cmake/layers.cmake.")
        continue()
      endif()
      math(EXPR count "${place} + 1")
      list(SUBLIST parts 0 ${count} parts)
    endif()
    list(TRANSFORM parts PREPEND ${program}/)
    # The probe runs inside other people's programs, so it links none of our libraries.
    if(NOT source MATCHES "^agent/probe/")
      list(APPEND parts kernwire)
      if(NOT program STREQUAL "common")
        list(APPEND parts common)
      endif()
    endif()
    list(JOIN parts "|" allowed)
    file(STRINGS ${root}/${source} includes REGEX "^#include \"[a-z_]+/")
    list(FILTER includes EXCLUDE REGEX "^#include \"(${allowed})/")
    if(includes)
      message(SEND_ERROR "${source} may not include from there (see cmake/layers.cmake): ${includes}")
    endif()
  endforeach()
endfunction()

if(NOT CMAKE_SCRIPT_MODE_FILE)
  set(ROOT ${PROJECT_SOURCE_DIR})
endif()
foreach(program IN ITEMS common agent server cli)
  kernwire_check_layers(${ROOT} ${program})
endforeach()
