kernwire_may_include(cli/ common/ kernwire/)

file(GLOB commands CONFIGURE_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/commands/*.cc)
kernwire_program(kernwire bin
  client.cc command.cc local_collector.cc main.cc settings.cc ${commands}
  print/narrative.cc print/session_table.cc print/table.cc print/table_writer.cc print/terminal.cc
  run/launch.cc run/local_run.cc run/remote_run.cc)
target_link_libraries(kernwire PRIVATE kernwire_client)
