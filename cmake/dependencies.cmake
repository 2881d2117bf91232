# Third-party libraries, each behind a target named deps::NAME. scripts/setup installs them.

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(CLI11 REQUIRED CONFIG)
find_package(fmt REQUIRED CONFIG)
find_program(KERNWIRE_PROTOC protoc REQUIRED)
find_program(KERNWIRE_GRPC_PLUGIN grpc_cpp_plugin REQUIRED)

set(_packages grpc=grpc++ protobuf=protobuf crypto=libcrypto dw=libdw re2=re2
    seccomp=libseccomp sqlite=sqlite3 ssl=libssl zlib=zlib zstd=libzstd)
set(_names "")
set(_libraries "")
foreach(package IN LISTS _packages)
  string(REGEX MATCH "(.*)=(.*)" _ ${package})
  set(name ${CMAKE_MATCH_1})
  pkg_check_modules(PC_${name} REQUIRED IMPORTED_TARGET GLOBAL ${CMAKE_MATCH_2})
  add_library(deps::${name} ALIAS PkgConfig::PC_${name})
  list(APPEND _names ${name})
  list(APPEND _libraries ${PC_${name}_STATIC_LIBRARIES})
endforeach()

if(PC_protobuf_VERSION VERSION_LESS 3.15)
  list(APPEND KERNWIRE_PROTOC --experimental_allow_proto3_optional)
endif()

# On Debian 13, gRPC's libraries need Abseil's logging, and its pkg-config file does not say so.
pkg_check_modules(PC_absl_log QUIET absl_log)
list(APPEND PC_grpc_STATIC_LIBRARIES ${PC_absl_log_STATIC_LIBRARIES})
list(APPEND _libraries ${PC_absl_log_STATIC_LIBRARIES})

include(${CMAKE_CURRENT_LIST_DIR}/portable.cmake)
kernwire_link_portably(${_libraries} grpc++_reflection)
if(KERNWIRE_STATIC)
  kernwire_find_archives(_reflection grpc++_reflection)
else()
  find_library(_reflection grpc++_reflection REQUIRED NO_CACHE)
endif()
add_library(deps::reflection INTERFACE IMPORTED GLOBAL)
target_link_libraries(deps::reflection INTERFACE ${_reflection} deps::grpc)
if(KERNWIRE_STATIC)
  foreach(name IN LISTS _names)
    # A linker script's GROUP makes the archives' order immaterial; pkg-config's is wrong.
    kernwire_find_archives(archives ${PC_${name}_STATIC_LIBRARIES})
    list(JOIN archives " " archives)
    set(script ${PROJECT_BINARY_DIR}/archives/${name}.ld)
    file(CONFIGURE OUTPUT ${script} CONTENT "GROUP(${archives})\n")
    set_target_properties(PkgConfig::PC_${name} PROPERTIES
      INTERFACE_LINK_LIBRARIES "${script};Threads::Threads;${CMAKE_DL_LIBS}" INTERFACE_LINK_OPTIONS "")
  endforeach()
endif()

# scripts/setup fills .deps/boost only where the machine's own Boost is absent or too old.
if(EXISTS ${PROJECT_SOURCE_DIR}/.deps/boost/include)
  add_library(Boost::headers INTERFACE IMPORTED GLOBAL)
  include_directories(SYSTEM ${PROJECT_SOURCE_DIR}/.deps/boost/include)
else()
  find_package(Boost 1.81 REQUIRED CONFIG)
endif()
add_library(deps::asio INTERFACE IMPORTED GLOBAL)
target_link_libraries(deps::asio INTERFACE Boost::headers)
# Boost 1.81's awaitable.hpp uses std::exchange without including it.
target_compile_options(deps::asio INTERFACE "SHELL:-include utility")

add_library(deps::fmt INTERFACE IMPORTED GLOBAL)
if(NOT KERNWIRE_STATIC AND NOT KERNWIRE_SANITIZE)
  target_link_libraries(deps::fmt INTERFACE fmt::fmt)
elseif(fmt_VERSION_MAJOR EQUAL 9)
  add_library(kernwire_fmt STATIC ${CMAKE_CURRENT_LIST_DIR}/fmt_library.cc)
  target_compile_definitions(kernwire_fmt PUBLIC $<TARGET_PROPERTY:fmt::fmt,INTERFACE_COMPILE_DEFINITIONS>)
  target_include_directories(kernwire_fmt SYSTEM PUBLIC $<TARGET_PROPERTY:fmt::fmt,INTERFACE_INCLUDE_DIRECTORIES>)
  target_link_libraries(deps::fmt INTERFACE kernwire_fmt)
else()
  target_link_libraries(deps::fmt INTERFACE fmt::fmt-header-only)
endif()

# libstdc++'s demangler refuses names over 1,024 characters, which real kernels often exceed.
find_library(KERNWIRE_IBERTY iberty REQUIRED)
add_library(deps::demangler INTERFACE IMPORTED GLOBAL)
target_link_libraries(deps::demangler INTERFACE ${KERNWIRE_IBERTY})

if(KERNWIRE_STATIC)
  find_library(KERNWIRE_CSV libcsv.a REQUIRED)
else()
  find_library(KERNWIRE_CSV csv REQUIRED)
endif()
add_library(deps::csv INTERFACE IMPORTED GLOBAL)
target_link_libraries(deps::csv INTERFACE ${KERNWIRE_CSV})

# A pool loads libpq and libcurl when it starts, so only their headers are needed here.
find_path(KERNWIRE_LIBPQ_HEADERS libpq-fe.h PATH_SUFFIXES postgresql pgsql REQUIRED)
find_path(KERNWIRE_CURL_HEADERS curl/curl.h REQUIRED)
add_library(deps::pool INTERFACE IMPORTED GLOBAL)
target_include_directories(deps::pool SYSTEM INTERFACE ${KERNWIRE_LIBPQ_HEADERS} ${KERNWIRE_CURL_HEADERS})
target_link_libraries(deps::pool INTERFACE ${CMAKE_DL_LIBS})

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
