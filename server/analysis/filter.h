#pragma once

#include <string>
#include <vector>

#include "kernwire/internal/engine.pb.h"
#include "kernwire/v1/collector.pb.h"

namespace kernwire::server {

// Set-up statements, after which every statement sees only what the filter lets through. Throws
// Error.
std::vector<internal::Statement> filter_statements(const v1::ReportFilter& filter);

// Set-up statements that make this name or pattern mark the steps. None if `step` is empty.
std::vector<internal::Statement> step_statements(const std::string& step);
// The same, and it fails unless every session has such steps.
std::vector<internal::Statement> common_step_statements(const std::string& step);

}  // namespace kernwire::server
