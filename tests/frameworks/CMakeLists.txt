# Only scripts/test --frameworks runs these. It installs what they need, and chooses the GPU.
find_package(Python3 3.8 REQUIRED COMPONENTS Interpreter)
file(GLOB modules CONFIGURE_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/test_*.py)

foreach(path IN LISTS modules)
  cmake_path(GET path STEM module)
  string(REPLACE test_ frameworks. name ${module})
  add_test(NAME ${name} COMMAND ${Python3_EXECUTABLE} -B -m unittest -v ${module}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  # Most run two copies of their program at once.
  set_tests_properties(${name} PROPERTIES LABELS frameworks PROCESSORS 2 TIMEOUT 600
    ENVIRONMENT "KERNWIRE_BUILD_DIR=${PROJECT_BINARY_DIR};PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/e2e")
endforeach()
