add_executable(section-reference reference.cc)
target_link_libraries(section-reference PRIVATE kernwire_common)

add_test(NAME sections.reference_is_current COMMAND section-reference check ${PROJECT_SOURCE_DIR})
add_custom_target(section-docs COMMAND section-reference rewrite ${PROJECT_SOURCE_DIR})
