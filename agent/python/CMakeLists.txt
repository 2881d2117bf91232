# What `run --pytorch` adds to each Python of the run.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.py)
foreach(source IN LISTS sources)
  configure_file(${source} ${PROJECT_BINARY_DIR}/${KERNWIRE_PRIVATE_DIR}/python/${source} COPYONLY)
  cmake_path(GET source PARENT_PATH folder)
  install(FILES ${source} DESTINATION ${KERNWIRE_PRIVATE_DIR}/python/${folder})
endforeach()
