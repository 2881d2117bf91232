#pragma once

#include <vector>

#include "kernwire/internal/engine.pb.h"
#include "kernwire/v1/collector.pb.h"

namespace kernwire::server {

// The set-up after which every statement sees only what the filter lets through. Throws Error.
std::vector<internal::Statement> filter_statements(const v1::ReportFilter& filter);

}  // namespace kernwire::server
