#pragma once

#include <vector>

#include "cli/print/table.h"
#include "kernwire/v1/session.pb.h"

namespace kernwire::cli {

// A row for each, as `sessions` and `show` print them.
Table session_table(const std::vector<v1::Session>& sessions);

}  // namespace kernwire::cli
