# It is loaded into programs that have no sanitizer, and brings no C++ runtime.
add_compile_options(-O2 -fno-sanitize=all -fno-exceptions -fno-plt)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)

add_library(kernwire_preload_check STATIC preload_check.cc)

add_library(kernwire_entry MODULE injection.cc libc.cc preloading.cc starters.cc)
target_link_libraries(kernwire_entry PRIVATE kernwire_preload_check kernwire_cuda_headers ${CMAKE_DL_LIBS})
set_target_properties(kernwire_entry PROPERTIES
  OUTPUT_NAME kernwire-entry
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${KERNWIRE_PRIVATE_DIR})
target_link_options(kernwire_entry PRIVATE -fno-sanitize=all LINKER:--as-needed LINKER:-z,defs
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map LINKER:-z,nodelete LINKER:-z,now)
add_dependencies(kernwire_probe kernwire_entry)
install(TARGETS kernwire_entry LIBRARY DESTINATION ${KERNWIRE_PRIVATE_DIR})
