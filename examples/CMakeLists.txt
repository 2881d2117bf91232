include(cuda_programs.cmake)

add_runtime_api_program(saxpy)
add_runtime_api_program(graphs)
add_runtime_api_program(slow_pipeline)
add_driver_api_program(driver_api)
