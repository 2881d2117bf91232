# Links programs so that they run on other machines: every library but glibc and DuckDB statically,
# and glibc as of 2.28. Compilation is unaffected. Whatever this machine can't do is left out.
#
#   KERNWIRE_STATIC      whether third-party libraries and the C++ runtime are linked statically
#   KERNWIRE_OLD_GLIBC   whether programs need only glibc 2.28

include(CheckLinkerFlag)

option(KERNWIRE_PORTABLE "Link programs that run without the build's libraries" ON)
set(KERNWIRE_SYSROOT ${PROJECT_SOURCE_DIR}/.deps/sysroot CACHE PATH "An old glibc to link against")

# The static libraries are large, and mold links them in a fraction of GNU ld's time.
check_linker_flag(CXX -fuse-ld=mold KERNWIRE_HAS_MOLD)
set(_linker "")
if(KERNWIRE_HAS_MOLD)
  set(_linker -fuse-ld=mold)
endif()
add_link_options(${_linker})

# Sets `result` to the archives of these libraries, or to nothing if one is missing.
function(kernwire_find_archives result)
  set(names ${ARGN})
  list(REMOVE_DUPLICATES names)
  list(REMOVE_ITEM names dl m pthread rt)
  set(archives "")
  foreach(name IN LISTS names)
    unset(archive)
    find_file(archive lib${name}.a HINTS ${CMAKE_CXX_IMPLICIT_LINK_DIRECTORIES} NO_DEFAULT_PATH NO_CACHE)
    if(NOT archive)
      message(STATUS "There is no lib${name}.a")
      set(${result} "" PARENT_SCOPE)
      return()
    endif()
    list(APPEND archives ${archive})
  endforeach()
  set(${result} ${archives} PARENT_SCOPE)
endfunction()

# Whether all the code in ARCHIVES links, so that no program can fail to later.
function(_kernwire_links result)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "ARCHIVES;OPTIONS;SOURCES")
  set(folder ${PROJECT_BINARY_DIR}/CMakeFiles/portable)
  file(WRITE ${folder}/main.cc "int main() {}\n")
  try_compile(linked ${folder} SOURCES ${folder}/main.cc ${arg_SOURCES}
    LINK_OPTIONS ${_linker} ${arg_OPTIONS} -Wl,--allow-multiple-definition
    LINK_LIBRARIES -Wl,--whole-archive ${arg_ARCHIVES} -Wl,--no-whole-archive -lpthread -ldl -lrt
    OUTPUT_VARIABLE output)
  if(NOT linked)
    file(WRITE ${folder}/${result}.log "${output}")
    message(STATUS "A trial link failed; see ${folder}/${result}.log")
  endif()
  set(${result} ${linked} PARENT_SCOPE)
  unset(linked CACHE)
endfunction()

# Takes the name of every library to link statically, and applies to all targets made afterwards.
function(kernwire_link_portably)
  set(static OFF)
  set(old_glibc OFF)
  set(runtime -static-libstdc++ -static-libgcc)
  # The compiler looks in the host's folders before the sysroot's, unless given -B.
  set(sysroot --sysroot=${KERNWIRE_SYSROOT} -B${KERNWIRE_SYSROOT}/usr/lib64)
  set(stand_ins ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/old_glibc.c)

  if(KERNWIRE_PORTABLE AND NOT KERNWIRE_SANITIZE)
    kernwire_find_archives(archives stdc++ ${ARGN})
    if(archives AND EXISTS ${KERNWIRE_SYSROOT}/usr/lib64/libc.so)
      _kernwire_links(old_glibc ARCHIVES ${archives} OPTIONS ${runtime} ${sysroot} SOURCES ${stand_ins})
      set(static ${old_glibc})
    endif()
    if(archives AND NOT static)
      _kernwire_links(static ARCHIVES ${archives} OPTIONS ${runtime})
    endif()
  endif()

  if(static)
    # Unexported, our C++ runtime can't replace parts of the one that DuckDB or a driver loads.
    add_link_options(${runtime} LINKER:--exclude-libs,ALL LINKER:--gc-sections)
  endif()
  if(old_glibc)
    add_library(kernwire_old_glibc STATIC ${stand_ins})
    # -u takes the stand-ins in, wherever their archive comes on the command line.
    add_link_options(${sysroot} LINKER:-u,__libc_single_threaded)
    link_libraries(kernwire_old_glibc -lpthread -ldl -lrt)
    message(STATUS "Programs will run on any Linux with glibc 2.28 or newer")
  elseif(static)
    message(STATUS "Programs will need this machine's version of glibc, or a newer one")
  else()
    message(STATUS "Programs will need this machine's shared libraries")
  endif()
  set(KERNWIRE_STATIC ${static} PARENT_SCOPE)
  set(KERNWIRE_OLD_GLIBC ${old_glibc} PARENT_SCOPE)
endfunction()
