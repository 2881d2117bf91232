# Ordinary CUDA programs for the end-to-end tests. They run unchanged on a real GPU.
include(${CMAKE_CURRENT_SOURCE_DIR}/../../examples/cuda_programs.cmake)

add_driver_api_program(launch_storm)
add_runtime_api_program(timed_kernels)
