#include "server/engine/kernel_kinds.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/cuda/communication.h"
#include "common/os/error.h"

namespace kernwire::engine {
namespace {

bool has_collectives(Database& database, const internal::QueryJob& job) {
  bool found = std::ranges::count(job.files(), "collectives", &internal::TableFile::table) > 0;
  database.stream("SELECT 1 FROM journal.collectives LIMIT 1",
                  [&](const auto&, duckdb_data_chunk chunk) {
                    found = found || duckdb_data_chunk_get_size(chunk) > 0;
                  });
  return found;
}

// Tags that an older release stored were not checked.
bool is_pattern(Database& database, const std::string& text) {
  try {
    database.execute(fmt::format("SELECT regexp_matches('', {})", sql_text(text)));
    return !text.empty();
  } catch (const Error&) {
    return false;
  }
}

}  // namespace

void define_kernel_kinds(Database& database) {
  database.execute(
      fmt::format("CREATE MACRO communicates(name, short_name) AS regexp_matches(name, {}) OR "
                  "(regexp_matches(short_name, {}) AND NOT regexp_matches(short_name, {}));"
                  "CREATE MACRO launch_key(s, p, lane, t) AS hash(t, hash(s, p, lane))",
                  sql_text(kCommunicationLibraries), sql_text(kCommunicationFunctions),
                  sql_text(kCommunicationLookalikes)));
}

// Both macros are evaluated for every kernel. The usual session has no collective arguments and no
// tag, and then they are constants.
void define_marked_kernels(Database& database, const internal::QueryJob& job) {
  std::string tagged = "false";
  for (const v1::Session& session : job.sessions()) {
    const auto tag = session.tags().find(kCommunicationTag);
    if (tag == session.tags().end() || !is_pattern(database, tag->second)) continue;
    tagged += fmt::format(" OR (id = {} AND regexp_matches(short_name, {}))",
                          sql_text(session.id()), sql_text(tag->second));
  }
  database.execute(fmt::format(
      "CREATE MACRO is_tagged(id, short_name) AS {}; CREATE MACRO has_arguments(launch) AS {}",
      tagged,
      has_collectives(database, job) ? "launch IN (SELECT launch_key(c.source, c.process, "
                                       "c.stream, c.start_ns) FROM stored.collectives c)"
                                     : "false"));
}

}  // namespace kernwire::engine
