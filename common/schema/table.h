// What the declaration of a table says. The declarations are in tables.cc.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

namespace kernwire::schema {

enum class Type { kInteger, kReal, kBoolean, kText, kTimestamp, kTextMap };

// As DuckDB writes it. Trino knows the stored types by the same names.
std::string_view sql_type(Type type);

// A column of a public table. It shows the stored column of the same name, or else the source's
// `host` or the process's `rank`. A record stores text as an id into the dictionary `names`.
struct Column {
  std::string_view name;
  Type type = Type::kInteger;
  std::string_view doc;
  std::string_view sql;  // if it is computed: an expression that both DuckDB and Trino take
};

// The columns that a report's filters test. If a table has a time but no kernel column, --kernel
// leaves it no rows. The same goes for `correlation` and --range.
struct FilterKeys {
  std::string_view process;
  std::string_view rank;  // set only for GPU work, which decides which processes the filters keep
  std::string_view device;
  std::string_view time;
  std::string_view kernel;
  std::string_view correlation;
};

// How the timeline draws a table. Its rows go on one track for each process, place, lane and topic.
struct Drawing {
  std::string_view track;     // the kind of track
  std::string_view category;  // empty for a curve
  // These three are expressions, and may be empty.
  std::string_view place;
  std::string_view lane;
  std::string_view value;  // of a curve
  // These two are columns, and may be empty.
  std::string_view topic;
  std::string_view label;
  std::string_view label_prefix;
};

// The heading in docs/sql-tables.md.
enum class Group { kGpuWork, kHostActivity, kRun, kLosses, kMeasurements };

struct Table {
  std::string_view name;
  Group group;
  std::string_view doc;         // what a row is
  std::vector<Column> columns;  // those after `session`
  std::string_view stored_as;   // the field of Batch, if it is named differently
  // For facts: of the rows that agree in these columns, only the last is shown.
  std::vector<std::string_view> key;
  // If set, the table's view is written by hand in server/engine/public_tables.sql and
  // deploy/trino/tables.sql.
  bool is_irregular = false;
  // Without keys, reports see every row, unless server/analysis/filter/narrow.sql has a view for
  // the table.
  std::optional<FilterKeys> filter;
  std::optional<Drawing> timeline;

  std::string_view stored_name() const { return stored_as.empty() ? name : stored_as; }
  // Null if there is none.
  const Column* column(std::string_view column_name) const;
};

const std::vector<Table>& public_tables();

}  // namespace kernwire::schema
