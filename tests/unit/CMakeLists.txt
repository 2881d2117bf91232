include(GoogleTest)
find_library(KERNWIRE_RAPIDCHECK rapidcheck REQUIRED)

# Optimising the tests' own code would double the time that they take to compile.
add_compile_options(-O0)

# In build/tests, so that installed_file() finds the programs in build/lib.
function(kernwire_unit_tests name library)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE ${library} ${KERNWIRE_RAPIDCHECK} GTest::gmock_main)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60
    PROPERTIES LABELS unit TIMEOUT 300)
endfunction()

kernwire_unit_tests(common_tests kernwire_client
  common/batch_test.cc common/communication_test.cc
  common/kernel_names_test.cc common/launchers_test.cc common/notes_test.cc common/protocol_test.cc
  common/env_test.cc common/record_log_test.cc common/section_test.cc common/spawn_test.cc
  common/text_test.cc)
target_link_libraries(common_tests PRIVATE kernwire_page_messages)
set_source_files_properties(common/protocol_test.cc PROPERTIES
  COMPILE_DEFINITIONS KERNWIRE_STORED_SAMPLES="${PROJECT_SOURCE_DIR}/tests/e2e/stored")
set_source_files_properties(common/notes_test.cc PROPERTIES
  COMPILE_DEFINITIONS KERNWIRE_ANALYSIS="${PROJECT_SOURCE_DIR}/server/analysis")

kernwire_unit_tests(export_tests kernwire_common cli/lanes_test.cc)

kernwire_unit_tests(agent_tests kernwire_agent
  agent/capture_test.cc agent/collector_clock_test.cc agent/counters_test.cc agent/delivery_test.cc
  agent/health_test.cc agent/libraries_test.cc agent/notes_test.cc agent/outbox_fixture.cc
  agent/newer_peer_test.cc agent/probe_memory_test.cc agent/quick_clock_test.cc)
add_dependencies(agent_tests kernwire kernwire-helper kernwire_probe simulated_gpu)

kernwire_unit_tests(probe_tests kernwire_cuda_headers
  agent/dispatcher_test.cc ${PROJECT_SOURCE_DIR}/agent/probe/instruments/dispatcher.cc)

kernwire_unit_tests(stack_tests Threads::Threads agent/native_stack_test.cc
  ${PROJECT_SOURCE_DIR}/agent/probe/instruments/stacks/loader.cc
  ${PROJECT_SOURCE_DIR}/agent/probe/instruments/stacks/native_stack.cc)
target_compile_definitions(stack_tests PRIVATE KERNWIRE_PLUGIN="$<TARGET_FILE:stack_plugin_one>")
target_link_options(stack_tests PRIVATE -static-libgcc)
target_link_libraries(stack_tests PRIVATE ${CMAKE_DL_LIBS})
add_dependencies(stack_tests stack_plugin_one)

add_library(store_fixture STATIC server/store_fixture.cc)
target_link_libraries(store_fixture PUBLIC kernwire_server GTest::gmock)
add_dependencies(store_fixture kernwire-sql)

kernwire_unit_tests(server_tests kernwire_pool
  server/api_test.cc server/clocks_test.cc server/counters_test.cc server/diff_test.cc
  server/health_test.cc server/idle_test.cc server/merge_policy_test.cc server/nsys_reports_test.cc
  server/occupancy_test.cc server/query_test.cc server/reports_test.cc server/retention_test.cc
  server/overlaps_test.cc server/sealing_test.cc server/stacks_test.cc server/steps_test.cc
  server/scene.cc server/schema_test.cc server/store_test.cc server/structure_test.cc server/timeline_test.cc)
set_source_files_properties(server/occupancy_test.cc PROPERTIES
  COMPILE_DEFINITIONS KERNWIRE_CORPUS="${PROJECT_SOURCE_DIR}/../shared/corpus")
target_link_libraries(server_tests PRIVATE store_fixture kernwire_sandbox kernwire_cuda_headers)

kernwire_unit_tests(bucket_tests kernwire_pool server/backoff_test.cc server/bucket_options_test.cc)

kernwire_unit_tests(import_tests kernwire_formats cli/import_test.cc)
target_link_libraries(import_tests PRIVATE deps::zlib deps::zstd)

kernwire_unit_tests(http_tests kernwire_http server/http_test.cc)

kernwire_unit_tests(web_tests kernwire_web server/progress_board_test.cc server/timeline_view_test.cc)
target_link_libraries(web_tests PRIVATE store_fixture)

kernwire_unit_tests(derivation_tests kernwire_formats
  server/derivation_test.cc server/plain_answers.cc server/random_job.cc)
target_compile_definitions(derivation_tests PRIVATE KERNWIRE_SOURCE="${PROJECT_SOURCE_DIR}")
target_link_libraries(derivation_tests PRIVATE store_fixture)
