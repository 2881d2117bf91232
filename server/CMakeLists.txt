kernwire_may_include(server/ common/ kernwire/)

add_library(kernwire_server STATIC
  api/access.cc api/administration.cc api/certificates.cc api/grpc_server.cc api/launches.cc
  api/session_lookup.cc api/sessions.cc api/ui.cc api/uploads.cc
  api/comparisons.cc reports/diff/diff.cc
  fleet/fleet.cc fleet/live_sources.cc fleet/session_state.cc
  query/engine.cc query/log_reader.cc query/query_runner.cc query/source_frames.cc
  reports/derived_tables.cc reports/filter.cc reports/reports.cc
  store/journal.cc store/sealer.cc store/segment_store.cc store/sqlite.cc store/sqlite_catalogue.cc
  store/store.cc)
target_sources(kernwire_server PRIVATE
  fleet/launch_gates.cc fleet/placement.cc fleet/retention.cc metrics.cc periodic.cc
  query/cached_reports.cc query/report_file.cc query/session_notes.cc store/alignment.cc store/backup.cc store/clock_track.cc
  store/segment_checker.cc store/sqlite_access_records.cc store/store_lock.cc)
target_link_libraries(kernwire_server PUBLIC kernwire_client PRIVATE deps::crypto deps::re2 deps::reflection deps::sqlite)
function(embed_sql name folder)
  file(GLOB files CONFIGURE_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/${folder}/*.sql)
  kernwire_embed(kernwire_server ${name} ${files})
endfunction()
embed_sql(sections reports)
embed_sql(rules reports/advice)
embed_sql(filter_scripts reports/filter)
embed_sql(tables reports/tables)
embed_sql(diff_results reports/diff)
embed_sql(diff_tables reports/diff/tables)
embed_sql(migrations store/migrations)

add_library(kernwire_http STATIC http/exchange.cc http/server.cc http/stream.cc)
target_link_libraries(kernwire_http PUBLIC kernwire_common PRIVATE deps::asio deps::ssl deps::crypto)
target_link_libraries(kernwire_server PUBLIC kernwire_http)

add_library(kernwire_timeline_index STATIC timeline/buckets.cc timeline/index.cc timeline/track_key.cc)
target_link_libraries(kernwire_timeline_index PUBLIC kernwire_common kernwire_page_messages PRIVATE deps::zstd)

add_library(kernwire_web STATIC
  timeline/curve.cc timeline/library.cc timeline/lookups.cc timeline/readers.cc timeline/tracks.cc
  timeline/view.cc
  web/api.cc web/guards.cc web/importer.cc web/json.cc web/page_files.cc web/passes.cc web/site.cc)
target_link_libraries(kernwire_web PUBLIC kernwire_server kernwire_timeline_index PRIVATE deps::re2)
file(GLOB timeline_sql CONFIGURE_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/timeline/sql/*.sql)
kernwire_embed(kernwire_web timeline_sql ${timeline_sql})
kernwire_embed_page(kernwire_web)

kernwire_program(kernwire-server bin main.cc)
target_link_libraries(kernwire-server PRIVATE kernwire_web kernwire_health_description)

add_library(kernwire_sandbox STATIC engine/sandbox.cc)
target_link_libraries(kernwire_sandbox PUBLIC kernwire_common PRIVATE deps::seccomp)

kernwire_program(kernwire-sql ${KERNWIRE_PRIVATE_DIR}
  engine/database.cc engine/loader.cc engine/main.cc engine/query.cc engine/seal.cc
  engine/gpu_time.cc engine/sliced_tables.cc engine/snapshot.cc
  engine/export/columns.cc engine/export/job.cc engine/export/launches.cc
  engine/export/recording.cc engine/export/repacker.cc engine/export/selection.cc
  engine/export/slices.cc engine/export/tables.cc engine/export/timeline.cc)
target_link_libraries(kernwire-sql PRIVATE kernwire_common kernwire_sandbox deps::duckdb)
target_sources(kernwire-sql PRIVATE engine/timeline/indexer.cc engine/timeline/stored_rows.cc)
target_link_libraries(kernwire-sql PRIVATE kernwire_timeline_index)
file(GLOB scripts CONFIGURE_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/engine/*.sql)
kernwire_embed(kernwire-sql scripts ${scripts})
set_target_properties(kernwire-sql PROPERTIES INSTALL_RPATH $ORIGIN/duckdb)
install(DIRECTORY ${KERNWIRE_DUCKDB_DIR}/lib/ DESTINATION ${KERNWIRE_PRIVATE_DIR}/duckdb)
