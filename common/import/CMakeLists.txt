# Readers of other tools' files. No gRPC, so that fuzzers and unit tests can link it.
kernwire_library(kernwire_formats formats)
target_link_libraries(kernwire_formats PUBLIC kernwire_common PRIVATE deps::csv deps::sqlite deps::zlib deps::zstd)
kernwire_cupti_calls(kernwire_formats)
# RapidJSON 1.1 has a faulty template that nothing uses, and Clang from 19 on checks it anyway.
target_compile_options(kernwire_formats PUBLIC
  "$<$<CXX_COMPILER_ID:Clang>:-fdelayed-template-parsing;-Wno-delayed-template-parsing-in-cxx20>")

# The CLI's and the collector's end of kernwire-import. It parses nothing.
add_library(kernwire_reader_process STATIC reader_process.cc)
target_link_libraries(kernwire_reader_process PUBLIC kernwire_page_messages kernwire_sandbox)

kernwire_program(kernwire-import ${KERNWIRE_PRIVATE_DIR}
  main.cc file_list.cc joined_source.cc parent_link.cc read_files.cc recordings.cc staged_upload.cc)
target_link_libraries(kernwire-import PRIVATE kernwire_formats kernwire_page_messages kernwire_sandbox)
