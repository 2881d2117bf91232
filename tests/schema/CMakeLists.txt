add_executable(schema-tool main.cc)
target_link_libraries(schema-tool PRIVATE kernwire_common)

add_test(NAME schema.files_are_current COMMAND schema-tool check ${PROJECT_SOURCE_DIR})
add_custom_target(schema-files COMMAND schema-tool rewrite ${PROJECT_SOURCE_DIR})
