# The other modules here need throwaway systems, so scripts/test-deploy runs them.
add_test(NAME deploy.manuals COMMAND python3 -B -m unittest -v test_manuals
         WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
set_tests_properties(deploy.manuals PROPERTIES ENVIRONMENT KERNWIRE_BUILD_DIR=${PROJECT_BINARY_DIR})
