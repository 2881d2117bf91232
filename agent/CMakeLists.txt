kernwire_may_include(agent/ common/ kernwire/)
add_subdirectory(probe)
add_subdirectory(python)

add_library(kernwire_agent STATIC
  capture/cuda_decoder.cc capture/probe_memory.cc capture/probe_names.cc capture/probe_request.cc
  capture/range_tracker.cc capture/recorder.cc capture/traced_process.cc capture/windows.cc
  delivery/outbox.cc delivery/recovery.cc delivery/spool.cc delivery/uploader.cc
  diagnosis/command_notes.cc diagnosis/escape_watcher.cc diagnosis/notes.cc
  diagnosis/process_notes.cc diagnosis/run_notes.cc diagnosis/start_notes.cc
  attendance.cc cupti_finder.cc daemon.cc ending.cc foreground.cc inspector.cc output_capture.cc
  launch_policy.cc probe_server.cc process_tree.cc program.cc ssh_guest.cc)
target_sources(kernwire_agent PRIVATE
  health/host_watch.cc health/monitor.cc health/neighbours.cc health/sampler.cc)
target_link_libraries(kernwire_agent PUBLIC kernwire_client PRIVATE deps::asio)

kernwire_program(kernwire-agent bin main.cc)
target_link_libraries(kernwire-agent PRIVATE kernwire_agent)

kernwire_program(kernwire-helper ${KERNWIRE_PRIVATE_DIR}
  helper/health.cc helper/main.cc helper/nvidia.cc helper/relay.cc helper/self_test.cc)
target_link_libraries(kernwire-helper PRIVATE kernwire_common kernwire_cupti_api)
