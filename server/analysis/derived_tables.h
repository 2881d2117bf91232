// Plans a query. Shared tables take time to make, so a query gets only those that its statements
// name in a comment `-- uses: a, b`. A name is a file in tables/, or `derived.` followed by a
// summary's name.
#pragma once

#include <vector>

#include "kernwire/internal/engine.pb.h"

namespace kernwire::server {

// Inserts each definition before the first statement that needs it, under that statement's
// condition. A set-up statement replaces the definition of the same name. A statement with no name
// is a user's own: it gets each table that it mentions and that docs/sql-tables.md lists.
std::vector<internal::Statement> with_derived_tables(
    const std::vector<internal::Statement>& statements);

// A plan that gives no result, and only makes and keeps the summaries that these statements need.
// With no statements, it does that for every section.
std::vector<internal::Statement> preparation_for(
    const std::vector<internal::Statement>& statements);

internal::Statement setup_statement(const std::string& name, const std::string& sql);
// A set-up statement that runs only if another statement uses it.
internal::Statement stand_in(const std::string& name, const std::string& sql);

}  // namespace kernwire::server
