# One test for each class, so that they run side by side.
find_package(Python3 3.8 REQUIRED COMPONENTS Interpreter)
file(GLOB modules CONFIGURE_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/test_*.py)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${modules})

# These run only programs that were built with the sanitizers.
set(sanitized LocalEndings LocalWindows LocalProcesses Nvtx)

foreach(path IN LISTS modules)
  cmake_path(GET path STEM module)
  file(STRINGS ${path} classes REGEX "^class .*(KernwireTest|FleetTest)\\):")
  list(TRANSFORM classes REPLACE "^class ([A-Za-z]+).*" "\\1")
  foreach(class IN LISTS classes)
    add_test(NAME e2e.${class}
      COMMAND ${PROJECT_SOURCE_DIR}/scripts/with-simulated-gpu
              ${Python3_EXECUTABLE} -B -m unittest -v ${module}.${class}
      WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
    set(labels e2e)
    if(class IN_LIST sanitized)
      list(APPEND labels sanitize)
    endif()
    set_tests_properties(e2e.${class} PROPERTIES
      LABELS "${labels}" TIMEOUT 600 ENVIRONMENT KERNWIRE_BUILD_DIR=${PROJECT_BINARY_DIR})
  endforeach()
endforeach()
