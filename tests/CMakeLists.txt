add_subdirectory(simulated_gpu)
add_subdirectory(programs)
add_subdirectory(unit)
add_subdirectory(e2e)
