# kernwire_embed_page(TARGET) bundles server/web/page, and makes page.inc for TARGET to include: one
# `{"page.js", R"(contents)"},` for each file that is served.
#
# `cmake -DFOLDER=DIR -P cmake/web.cmake` leaves the same files in DIR.

set(KERNWIRE_PAGE_DIR ${CMAKE_CURRENT_LIST_DIR}/../server/web/page)
set(KERNWIRE_SQL_REFERENCE ${CMAKE_CURRENT_LIST_DIR}/../docs/sql-tables.md)
find_program(KERNWIRE_ESBUILD esbuild REQUIRED)
find_program(KERNWIRE_CMARK cmark-gfm REQUIRED)

if(CMAKE_SCRIPT_MODE_FILE)
  execute_process(
    COMMAND ${KERNWIRE_ESBUILD} page=main.ts --bundle --minify --target=es2022 --charset=utf8
            --log-level=warning --outdir=${FOLDER}
    WORKING_DIRECTORY ${KERNWIRE_PAGE_DIR}
    COMMAND_ERROR_IS_FATAL ANY)
  # The SQL console's reference is the manual's page.
  execute_process(
    COMMAND ${KERNWIRE_CMARK} --extension table ${KERNWIRE_SQL_REFERENCE}
    OUTPUT_VARIABLE SQL_REFERENCE
    COMMAND_ERROR_IS_FATAL ANY)
  configure_file(${KERNWIRE_PAGE_DIR}/index.html ${FOLDER}/index.html @ONLY)
  configure_file(${KERNWIRE_PAGE_DIR}/icon.svg ${FOLDER}/icon.svg COPYONLY)

  set(entries "")
  foreach(name IN ITEMS index.html page.js page.css icon.svg)
    file(READ ${FOLDER}/${name} contents)
    string(APPEND entries "{\"${name}\", R\"embedded(${contents})embedded\"},\n")
  endforeach()
  file(WRITE ${FOLDER}/page.inc "${entries}")
  return()
endif()

function(kernwire_embed_page target)
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/page)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${KERNWIRE_PAGE_DIR}/*)
  add_custom_command(
    OUTPUT ${folder}/page.inc
    COMMAND ${CMAKE_COMMAND} -DFOLDER=${folder} -P ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
    DEPENDS ${sources} ${KERNWIRE_SQL_REFERENCE} ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
    VERBATIM)
  target_sources(${target} PRIVATE ${folder}/page.inc)
  target_include_directories(${target} PRIVATE ${folder})
endfunction()
