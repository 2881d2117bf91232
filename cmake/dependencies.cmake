# Third-party libraries, each behind a target named deps::NAME. scripts/setup installs them.

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(Boost 1.81 REQUIRED CONFIG)
find_package(CLI11 REQUIRED CONFIG)
find_package(fmt REQUIRED CONFIG)
find_program(KERNWIRE_PROTOC protoc REQUIRED)
find_program(KERNWIRE_GRPC_PLUGIN grpc_cpp_plugin REQUIRED)

function(kernwire_pkg_config name)
  pkg_check_modules(PC_${name} REQUIRED IMPORTED_TARGET GLOBAL ${ARGN})
  add_library(deps::${name} ALIAS PkgConfig::PC_${name})
endfunction()

kernwire_pkg_config(grpc grpc++)
kernwire_pkg_config(protobuf protobuf)
kernwire_pkg_config(crypto libcrypto)
kernwire_pkg_config(seccomp libseccomp)
kernwire_pkg_config(sqlite sqlite3)
kernwire_pkg_config(zlib zlib)
kernwire_pkg_config(zstd libzstd)

add_library(deps::asio INTERFACE IMPORTED GLOBAL)
target_link_libraries(deps::asio INTERFACE Boost::headers)
# Boost 1.81's awaitable.hpp uses std::exchange without including it.
target_compile_options(deps::asio INTERFACE "SHELL:-include utility")

add_library(deps::fmt INTERFACE IMPORTED GLOBAL)
target_link_libraries(deps::fmt INTERFACE fmt::fmt)

# libstdc++'s demangler refuses names over 1,024 characters, which real kernels often exceed.
find_library(KERNWIRE_IBERTY iberty REQUIRED)
add_library(deps::demangler INTERFACE IMPORTED GLOBAL)
target_link_libraries(deps::demangler INTERFACE ${KERNWIRE_IBERTY})

# DuckDB, from .deps/duckdb: duckdb.h in include/, and in lib/ the library with all it needs.
set(KERNWIRE_DUCKDB_DIR ${PROJECT_SOURCE_DIR}/.deps/duckdb CACHE PATH "Where DuckDB is")
if(NOT EXISTS ${KERNWIRE_DUCKDB_DIR}/lib/libduckdb.so)
  message(FATAL_ERROR "DuckDB is not in ${KERNWIRE_DUCKDB_DIR}. Run scripts/setup.")
endif()
add_library(deps::duckdb INTERFACE IMPORTED GLOBAL)
target_include_directories(deps::duckdb SYSTEM INTERFACE ${KERNWIRE_DUCKDB_DIR}/include)
target_link_libraries(deps::duckdb INTERFACE ${KERNWIRE_DUCKDB_DIR}/lib/libduckdb.so)
# An RPATH, unlike a RUNPATH, also serves the libraries that libduckdb itself needs.
target_link_options(deps::duckdb INTERFACE LINKER:--allow-shlib-undefined LINKER:--disable-new-dtags)
