# scripts/fuzz builds these with libFuzzer. Any other build only compiles them, to keep them alive.
set(fuzzers batch database kineto legacy_log nvprof_log record_log)

add_library(fuzz_support OBJECT support.cc)
target_link_libraries(fuzz_support PUBLIC kernwire_formats deps::zstd)

foreach(name IN LISTS fuzzers)
  if(KERNWIRE_SANITIZE MATCHES "fuzzer-no-link")
    add_executable(fuzz_${name} ${name}.cc)
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  else()
    add_library(fuzz_${name} OBJECT ${name}.cc)
    target_compile_options(fuzz_${name} PRIVATE -O0)
  endif()
  target_link_libraries(fuzz_${name} PRIVATE fuzz_support)
endforeach()
