#include "server/pool/catalogue_copy.h"

#include <array>

namespace kernwire::server {
namespace {

// Each comes after those that it refers to.
constexpr std::array kTables = {"sessions",      "tags",         "sources",     "removed_sources",
                                "segment_files", "last_segment", "clock_knots", "tokens",
                                "agent_names",   "audit"};

}  // namespace

void copy_catalogue(SqlDatabase& from, SqlDatabase& to) {
  // All is read first, since PostgreSQL ends a transaction that waits for long.
  std::array<std::vector<SqlDatabase::Values>, kTables.size()> rows;
  from.at_one_moment([&] {
    for (size_t i = 0; i < kTables.size(); ++i) {
      rows[i] = from.select([](const SqlDatabase::Row& row) { return row.values; },
                            std::string("SELECT * FROM ") + kTables[i]);
    }
  });
  to.transaction("sessions", [&] {
    to.run("DELETE FROM last_segment");
    for (size_t i = 0; i < kTables.size(); ++i) to.insert(kTables[i], rows[i]);
  });
}

}  // namespace kernwire::server
