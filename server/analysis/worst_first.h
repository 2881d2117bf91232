#pragma once

#include "common/reports/section.h"

namespace kernwire::server {

// The section's SQL, reordered so that its first `limit` rows are the ones to keep. A result that
// fits keeps its order, and so do the kept rows of a tree.
std::string worst_first(const Section& section, uint32_t limit);

}  // namespace kernwire::server
