# Ordinary CUDA programs for the end-to-end tests. They run unchanged on a real GPU.
include(${CMAKE_CURRENT_SOURCE_DIR}/../../examples/cuda_programs.cmake)

add_driver_api_program(faults)
add_driver_api_program(green_contexts)
add_driver_api_program(launch_patterns)
add_driver_api_program(launch_storm)
add_driver_api_program(shared_memory)
target_link_libraries(cuda_program_shared_memory PRIVATE Threads::Threads)
add_runtime_api_program(counted_kernels)
add_runtime_api_program(quirks)
add_runtime_api_program(timed_kernels)

# NVTX alone, with no CUDA library at all.
foreach(program IN ITEMS nvtx_in_handler nvtx_payloads nvtx_threads nvtx_window)
  add_executable(${program} ${program}.cc)
  target_link_libraries(${program} PRIVATE kernwire_cuda_headers Threads::Threads ${CMAKE_DL_LIBS})
endforeach()

# Ways to start a program, and programs that a preloaded library would stop or never leave.
foreach(program IN ITEMS start_by start_by_asan start_by_static)
  add_executable(${program} start_by.cc)
  set_target_properties(${program} PROPERTIES COMPILE_OPTIONS "" LINK_OPTIONS "" LINK_LIBRARIES "")
endforeach()
# Apart, since they are not portable enough for the GPU check's bundle.
set_target_properties(start_by start_by_asan start_by_static PROPERTIES RUNTIME_OUTPUT_DIRECTORY starters)
target_link_options(start_by_asan PRIVATE -fsanitize=address)
target_link_options(start_by_static PRIVATE -static)
target_compile_definitions(start_by_static PRIVATE STATICALLY_LINKED)
target_link_options(start_by PRIVATE LINKER:-z,now)  # binding late takes more stack than its handler has

# The same steps as a program, and as a plugin that plugin_host loads late.
add_driver_api_program(steps)
add_library(steps_plugin MODULE steps.cc)
target_link_libraries(steps_plugin PRIVATE kernwire_cuda_headers ${KERNWIRE_CUDA_STUB})
set_target_properties(steps_plugin PROPERTIES PREFIX "" SKIP_BUILD_RPATH ON)
add_executable(plugin_host plugin_host.cc)
foreach(target cuda_program_steps steps_plugin plugin_host)
  target_link_libraries(${target} PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
endforeach()

# Preloaded into the collector and the agent by the fault test.
add_library(sync_witness MODULE sync_witness.cc)
set_target_properties(sync_witness PROPERTIES PREFIX "")
target_link_libraries(sync_witness PRIVATE ${CMAKE_DL_LIBS})

add_executable(true_time true_time.cc)
target_link_libraries(true_time PRIVATE kernwire_cuda_headers ${CMAKE_DL_LIBS})
foreach(library IN ITEMS drifting_clock own_starters stepped_clock)
  add_library(${library} MODULE ${library}.cc)
  set_target_properties(${library} PROPERTIES PREFIX "")
  target_link_libraries(${library} PRIVATE ${CMAKE_DL_LIBS})
endforeach()

# For `run --stacks`: optimised code with no frame pointers, and plugins that differ only in a name.
add_driver_api_program(stack_shapes)
target_link_libraries(cuda_program_stack_shapes PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
target_compile_options(cuda_program_stack_shapes PRIVATE -O2 -g -fomit-frame-pointer)
target_link_options(cuda_program_stack_shapes PRIVATE LINKER:-z,now)
foreach(name IN ITEMS one two bare)
  add_library(stack_plugin_${name} MODULE stack_plugin.cc)
  set_target_properties(stack_plugin_${name} PROPERTIES PREFIX "")
  target_compile_definitions(stack_plugin_${name} PRIVATE FUNCTION=plugin_${name})
endforeach()
target_link_options(stack_plugin_one PRIVATE LINKER:--build-id)
target_link_options(stack_plugin_two PRIVATE LINKER:--build-id)
target_link_options(stack_plugin_bare PRIVATE -s LINKER:--build-id=none)
