add_subdirectory(probe)
add_subdirectory(python)

kernwire_library(kernwire_host host)
target_link_libraries(kernwire_host PUBLIC kernwire_common)

kernwire_library(kernwire_agent diagnosis counters delivery capture health run ssh daemon)
target_link_libraries(kernwire_agent PUBLIC kernwire_client kernwire_host PRIVATE kernwire_preload_check deps::asio deps::re2)
set_source_files_properties(diagnosis/counter_notes.cc PROPERTIES INCLUDE_DIRECTORIES "${KERNWIRE_CUDA_INCLUDES}")

kernwire_program(kernwire-agent bin main.cc)
target_link_libraries(kernwire-agent PRIVATE kernwire_agent)

kernwire_program(kernwire-helper ${KERNWIRE_PRIVATE_DIR} counters/planner.cc)
kernwire_folders(kernwire-helper helper)
target_link_libraries(kernwire-helper PRIVATE kernwire_host kernwire_cupti_api deps::dw)
