# What scripts/gpu-check needs, and tests of it and of the installed tree. See docs/gpu-check.md.

add_library(bare_cupti_client MODULE bare_cupti_client.cc)
target_link_libraries(bare_cupti_client PRIVATE kernwire_cupti_api)
add_library(cupti_witness MODULE cupti_witness.cc)
target_link_libraries(cupti_witness PRIVATE kernwire_cupti_api)
add_dependencies(bare_cupti_client cupti_witness)

foreach(module IN ITEMS gpu_check moved_tree runner)
  add_test(NAME gpu_check.${module}
    COMMAND ${PROJECT_SOURCE_DIR}/scripts/with-simulated-gpu python3 -B -m unittest -v test_${module}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(gpu_check.${module} PROPERTIES TIMEOUT 300 ENVIRONMENT
    "KERNWIRE_BUILD_DIR=${PROJECT_BINARY_DIR};KERNWIRE_STATIC=${KERNWIRE_STATIC};KERNWIRE_OLD_GLIBC=${KERNWIRE_OLD_GLIBC}")
endforeach()
