# Tests of the stand-ins themselves.
include(GoogleTest)

add_executable(simulated_gpu_test
  buffers_test.cc callbacks_test.cc driver_test.cc faults_test.cc harness.cc versions_test.cc)
if(SIMULATED_GPU_HAS_COUNTERS)
  target_sources(simulated_gpu_test PRIVATE ranges_test.cc)
endif()
target_link_libraries(simulated_gpu_test PRIVATE
  simulated_cuda simulated_cudart simulated_cupti13 simulated_nvml kernwire_cuda_headers
  GTest::gtest_main Threads::Threads ${CMAKE_DL_LIBS})
target_compile_definitions(simulated_gpu_test PRIVATE
  REAL_CUPTI="$<$<BOOL:${KERNWIRE_REAL_CUPTI}>:${KERNWIRE_REAL_CUPTI}>")
# RPATH, unlike RUNPATH, wins over real libraries on LD_LIBRARY_PATH.
target_link_options(simulated_gpu_test PRIVATE LINKER:--disable-new-dtags)
gtest_discover_tests(simulated_gpu_test DISCOVERY_MODE PRE_TEST)

add_library(simulated_gpu_counting_client MODULE counting_client.cc)
target_link_libraries(simulated_gpu_counting_client PRIVATE simulated_cupti13 kernwire_cuda_headers)
target_link_options(simulated_gpu_counting_client PRIVATE -fno-sanitize=all)

# Runs a command with the counting client injected, which must print `counts`.
function(add_counting_test name counts)
  add_test(NAME SimulatedPrograms.${name}
    COMMAND ${CMAKE_COMMAND} -E env --unset=CUDA_VISIBLE_DEVICES
            KERNWIRE_BUILD_DIR=${CMAKE_BINARY_DIR}
            CUDA_INJECTION64_PATH=$<TARGET_FILE:simulated_gpu_counting_client>
            ${CMAKE_CURRENT_SOURCE_DIR}/../../../scripts/with-simulated-gpu ${ARGN})
  set_tests_properties(SimulatedPrograms.${name} PROPERTIES
    PASS_REGULAR_EXPRESSION "${counts}" FAIL_REGULAR_EXPRESSION "failed")
endfunction()

set(examples ${CMAKE_BINARY_DIR}/examples)
set(programs ${CMAKE_BINARY_DIR}/tests/programs)
add_counting_test(Saxpy "kernels=10 copies=3 memsets=0 " ${examples}/saxpy)
add_counting_test(DriverApi "kernels=5 copies=2 memsets=0 " ${examples}/driver_api)
add_counting_test(Graphs "kernels=40 copies=20 memsets=2 " ${examples}/graphs)
add_counting_test(SlowPipeline "kernels=100 copies=100 memsets=1 " ${examples}/slow_pipeline)
add_counting_test(FixedPipeline "kernels=100 copies=2 memsets=1 " ${examples}/slow_pipeline --fixed)
add_counting_test(LaunchStorm "kernels=20000 copies=0 memsets=0 calls=20012 "
  ${programs}/launch_storm 20000 200000)
add_counting_test(TimedKernels "kernels=90 copies=5 memsets=2 calls=[0-9]+ kernel_ns=62000000\n"
  ${programs}/timed_kernels)

set(replay_file ${CMAKE_CURRENT_BINARY_DIR}/kineto_trace.replay)
add_test(NAME SimulatedPrograms.ConvertKineto
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/../kineto_replay.py
          ${CMAKE_CURRENT_SOURCE_DIR}/kineto_trace.json ${replay_file})
add_counting_test(Replay "kernels=2 copies=1 memsets=1 calls=2 kernel_ns=3600000001001\n"
  $<TARGET_FILE:simulated_gpu_replay> ${replay_file})
set_tests_properties(SimulatedPrograms.ConvertKineto PROPERTIES FIXTURES_SETUP kineto_replay)
set_tests_properties(SimulatedPrograms.Replay PROPERTIES FIXTURES_REQUIRED kineto_replay)
