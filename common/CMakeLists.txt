kernwire_library(kernwire_common text os values cuda schema records reports launch terminal)
target_link_libraries(kernwire_common
  PUBLIC kernwire_messages deps::fmt Threads::Threads
  PRIVATE deps::demangler deps::zlib deps::zstd $<LINK_ONLY:deps::re2>)
set_source_files_properties(cuda/communication.cc PROPERTIES INCLUDE_DIRECTORIES "${PC_re2_INCLUDE_DIRS}")
set_source_files_properties(os/host.cc PROPERTIES COMPILE_DEFINITIONS KERNWIRE_VERSION="${PROJECT_VERSION}")

# For the programs that the collector starts, and for the collector's end of them.
kernwire_library(kernwire_sandbox sandbox)
target_link_libraries(kernwire_sandbox PUBLIC kernwire_common PRIVATE deps::seccomp)

kernwire_library(kernwire_crypto crypto)
target_link_libraries(kernwire_crypto PUBLIC kernwire_common PRIVATE deps::crypto)

# What the three programs share beyond that: gRPC and the command line.
kernwire_library(kernwire_client options rpc)
target_link_libraries(kernwire_client PUBLIC kernwire_crypto kernwire_service CLI11::CLI11 PRIVATE deps::crypto)

add_subdirectory(import)
