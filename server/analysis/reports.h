// Turns a request for a report into SQL. The files in sections/ are compiled into the collector.
#pragma once

#include <vector>

#include "kernwire/internal/engine.pb.h"
#include "kernwire/v1/collector.pb.h"

namespace kernwire::server {

// All for one engine process. Throws Error for a section that does not exist.
std::vector<internal::Statement> report_statements(const v1::ReportRequest& request);

}  // namespace kernwire::server
