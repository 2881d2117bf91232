// Compares two sessions. The analysis is the SQL in this folder; docs/diff.md explains it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "kernwire/internal/engine.pb.h"

namespace kernwire::server {

// The statements to run on a snapshot of just these two sessions. Throws Error if `fail_over` is
// not a valid limit.
std::vector<internal::Statement> diff_statements(const std::string& base_id,
                                                 const std::string& new_id,
                                                 std::optional<double> fail_over);

}  // namespace kernwire::server
