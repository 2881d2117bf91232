function(embed_sql target name folder)
  file(GLOB files CONFIGURE_DEPENDS ${folder}/*.sql)
  kernwire_embed(${target} ${name} ${files})
endfunction()

kernwire_library(kernwire_http http)
target_link_libraries(kernwire_http PUBLIC kernwire_common PRIVATE deps::asio deps::ssl deps::crypto)

kernwire_library(kernwire_server base store fleet analysis query sealing api)
target_link_libraries(kernwire_server
  PUBLIC kernwire_client kernwire_http PRIVATE deps::crypto deps::re2 deps::reflection deps::sqlite)
embed_sql(kernwire_server sections analysis/sections)
embed_sql(kernwire_server rules analysis/advice)
embed_sql(kernwire_server filter_scripts analysis/filter)
embed_sql(kernwire_server filter_tables analysis/filter/tables)
embed_sql(kernwire_server step_tables analysis/filter/step_tables)
embed_sql(kernwire_server tables analysis/tables)
embed_sql(kernwire_server givens analysis/givens)
embed_sql(kernwire_server diff_results analysis/diff)
embed_sql(kernwire_server diff_tables analysis/diff/tables)
embed_sql(kernwire_server migrations store/migrations)

kernwire_library(kernwire_pool pool)
target_link_libraries(kernwire_pool PUBLIC kernwire_server PRIVATE Boost::headers deps::pool deps::re2)
embed_sql(kernwire_pool pool_migrations pool/migrations)

add_library(kernwire_timeline_index STATIC timeline/buckets.cc timeline/index.cc timeline/track_key.cc)
target_link_libraries(kernwire_timeline_index PUBLIC kernwire_common kernwire_page_messages PRIVATE deps::zstd)

add_library(kernwire_web STATIC
  timeline/curve.cc timeline/library.cc timeline/lookups.cc timeline/readers.cc timeline/search.cc timeline/tracks.cc
  timeline/view.cc)
kernwire_folders(kernwire_web web)
target_link_libraries(kernwire_web PUBLIC kernwire_server kernwire_timeline_index PRIVATE kernwire_reader_process deps::crypto deps::re2)
embed_sql(kernwire_web timeline_sql timeline/sql)
kernwire_embed_page(kernwire_web)

kernwire_program(kernwire-server bin main.cc)
target_link_libraries(kernwire-server PRIVATE kernwire_pool kernwire_web kernwire_health_description)

kernwire_program(kernwire-sql ${KERNWIRE_PRIVATE_DIR})
kernwire_folders(kernwire-sql engine)
target_link_libraries(kernwire-sql PRIVATE
  kernwire_sandbox kernwire_summary_messages kernwire_timeline_index Boost::headers deps::duckdb deps::zstd)
embed_sql(kernwire-sql scripts engine)
set_target_properties(kernwire-sql PROPERTIES INSTALL_RPATH $ORIGIN/duckdb)
install(DIRECTORY ${KERNWIRE_DUCKDB_DIR}/lib/ DESTINATION ${KERNWIRE_PRIVATE_DIR}/duckdb)
