// The SQL that follows from the tables' declarations.
#pragma once

#include <string>

namespace kernwire::schema {

// Each public table that is not irregular, for DuckDB. Run server/engine/public_tables.sql first.
std::string duckdb_views();

// The narrowed view of each table that has filter keys. Run server/analysis/filter/narrow.sql
// first.
std::string filter_views();

// `UNION ALL BY NAME SELECT …` for each table but `kernels` that the timeline draws as events. It
// goes into server/timeline/sql/events.sql.
std::string timeline_events();

// Two parts of deploy/trino/tables.sql.
std::string trino_stored_tables();
std::string trino_views();

}  // namespace kernwire::schema
