cmake_minimum_required(VERSION 3.22)
project(kernwire VERSION 0.1.0 LANGUAGES C CXX)

option(KERNWIRE_TESTS "Build the tests, the examples and the simulated GPU" ON)
set(KERNWIRE_SANITIZE "" CACHE STRING "Sanitizers, such as address,undefined or thread")
set(KERNWIRE_SANITIZE_FOLDERS "common;agent;server;cli" CACHE STRING "The folders that they check")

include(cmake/compiler.cmake)
include(cmake/cuda.cmake)
include(cmake/cupti_calls.cmake)
include(cmake/dependencies.cmake)
include(cmake/embed.cmake)
include(cmake/layers.cmake)
include(cmake/targets.cmake)
include(cmake/web.cmake)

foreach(folder IN ITEMS proto common agent server cli)
  kernwire_add_folder(${folder})
endforeach()

install(FILES CHANGELOG.md LICENSE README.md DESTINATION share/doc/kernwire)

if(KERNWIRE_TESTS)
  enable_testing()
  find_package(GTest REQUIRED)
  add_subdirectory(examples)
  add_subdirectory(tests)
endif()
