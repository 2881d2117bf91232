# The guides' commands are run by tests/e2e/test_guides.py.
set(reference python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/command_reference.py)

add_test(NAME docs.commands_are_current COMMAND ${reference} check ${PROJECT_BINARY_DIR}/bin)
add_custom_target(command-docs COMMAND ${reference} rewrite ${PROJECT_BINARY_DIR}/bin)
add_dependencies(command-docs programs)

add_test(NAME docs.manual COMMAND python3 -B -m unittest -v test_command_reference test_links
         WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
