#pragma once

#include "server/store/sql_database.h"

namespace kernwire::server {

// All that SQLite and PostgreSQL both keep, as it is at one moment. It is held in memory, since
// PostgreSQL ends a transaction that waits long for the other side. Everything throws Error.
class CatalogueCopy {
 public:
  explicit CatalogueCopy(SqlDatabase& from);

  // Into a catalogue that is empty.
  void write_to(SqlDatabase& to) const;

 private:
  std::vector<std::pair<const char*, std::vector<SqlDatabase::Values>>> tables_;
};

}  // namespace kernwire::server
