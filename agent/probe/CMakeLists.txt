# The agent vets a libcupti with the very code that the probe will load it with.
add_library(kernwire_cupti_api STATIC cupti_api.cc metric_host.cc profiler_library.cc)
target_link_libraries(kernwire_cupti_api PUBLIC kernwire_cuda_headers ${CMAKE_DL_LIBS})

add_library(kernwire_probe MODULE
  activity_copier.cc agent_socket.cc buffer_pool.cc chunk_map.cc cpython.cc cupti_hooks.cc driver.cc
  flusher.cc held_work.cc imports.cc link.cc nvtx_injection.cc nvtx_recorder.cc pytorch_ranges.cc
  system.cc tracer.cc writer.cc)
target_link_libraries(kernwire_probe PRIVATE kernwire_cupti_api Threads::Threads)
target_compile_options(kernwire_probe PRIVATE -fno-plt)
set_target_properties(kernwire_probe PROPERTIES
  OUTPUT_NAME kernwire-probe
  CXX_VISIBILITY_PRESET hidden
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${KERNWIRE_PRIVATE_DIR})
# Its own C++ runtime, and no symbol but the entry points, so it can't clash with the program's.
target_link_options(kernwire_probe PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map LINKER:-z,nodelete LINKER:-z,now)
# The shared libgcc does not export all that instruments/stacks/native_stack.cc calls.
target_link_options(kernwire_probe PRIVATE -static-libgcc)
if(NOT KERNWIRE_SANITIZE)
  target_link_options(kernwire_probe PRIVATE -static-libstdc++ LINKER:-z,defs)
endif()
add_dependencies(programs kernwire_probe)
install(TARGETS kernwire_probe LIBRARY DESTINATION ${KERNWIRE_PRIVATE_DIR})

add_subdirectory(entry)
add_subdirectory(instruments)
