# Messages and the gRPC service are separate targets, so that the SQL engine needs no gRPC.
set(generated ${CMAKE_CURRENT_BINARY_DIR})
set(protos v1/run v1/batch v1/table v1/session v1/export v1/collector
  internal/foreground internal/engine internal/perfetto)
list(TRANSFORM protos PREPEND kernwire/)
list(TRANSFORM protos APPEND .proto OUTPUT_VARIABLE inputs)
list(TRANSFORM protos APPEND .pb.cc OUTPUT_VARIABLE sources)
list(TRANSFORM protos APPEND .pb.h OUTPUT_VARIABLE headers)
set(service kernwire/v1/collector)

add_custom_command(
  OUTPUT ${sources} ${headers} ${service}.grpc.pb.cc ${service}.grpc.pb.h
  COMMAND ${KERNWIRE_PROTOC} --cpp_out=${generated} ${inputs}
  COMMAND ${KERNWIRE_PROTOC} --grpc_out=${generated} --plugin=protoc-gen-grpc=${KERNWIRE_GRPC_PLUGIN}
          ${service}.proto
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
  DEPENDS ${inputs})

add_library(kernwire_messages STATIC ${sources})
target_include_directories(kernwire_messages SYSTEM PUBLIC ${generated})
target_link_libraries(kernwire_messages PUBLIC deps::protobuf)

add_library(kernwire_service STATIC ${service}.grpc.pb.cc)
target_link_libraries(kernwire_service PUBLIC kernwire_messages deps::grpc)

install(DIRECTORY kernwire/v1 DESTINATION share/kernwire/proto/kernwire)

# Apart from the rest, since only the collector and the programs that it starts need them.
set(page_protos kernwire/v1/web kernwire/internal/import kernwire/internal/timeline)
foreach(proto IN LISTS page_protos ITEMS kernwire/internal/summary grpc/health/v1/health)
  add_custom_command(
    OUTPUT ${proto}.pb.cc ${proto}.pb.h
    COMMAND ${KERNWIRE_PROTOC} --cpp_out=${generated} ${proto}.proto
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
    DEPENDS ${proto}.proto)
endforeach()
list(TRANSFORM page_protos APPEND .pb.cc)
add_library(kernwire_page_messages STATIC ${page_protos})
target_link_libraries(kernwire_page_messages PUBLIC kernwire_messages)
add_library(kernwire_summary_messages STATIC kernwire/internal/summary.pb.cc)
target_link_libraries(kernwire_summary_messages PUBLIC kernwire_messages)
# An object, since nothing refers to it: it registers itself.
add_library(kernwire_health_description OBJECT grpc/health/v1/health.pb.cc)
target_link_libraries(kernwire_health_description PRIVATE kernwire_messages)
