// Plans a query. What analyses share costs time to make, so a query gets only what its statements
// name in a comment `-- uses: a, b`. A name is a file in tables/, or `derived.` and a summary.
#pragma once

#include <vector>

#include "kernwire/internal/engine.pb.h"

namespace kernwire::server {

// Puts each definition before the first statement that needs it, under that statement's condition.
// A set-up statement stands in for the definition whose name it has. A statement with no name is a
// user's, and gets those that it mentions of the tables that docs/sql-tables.md lists.
std::vector<internal::Statement> with_derived_tables(
    const std::vector<internal::Statement>& statements);

// A plan that gives no result. It has the summaries made and kept that these statements need, or
// with none, those of every section.
std::vector<internal::Statement> preparation_for(
    const std::vector<internal::Statement>& statements);

internal::Statement setup_statement(const std::string& name, const std::string& sql);
// The same, but it is run only if something uses it.
internal::Statement stand_in(const std::string& name, const std::string& sql);

}  // namespace kernwire::server
