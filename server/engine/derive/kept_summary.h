// A summary as the collector keeps it. That is no stored format: one that is missing, damaged or
// out of date is made again.
#pragma once

#include <optional>

#include "server/engine/derive/footprint.h"
#include "server/engine/derive/tally.h"

namespace kernwire::engine::derive {

struct KeptSummary {
  // Empty if it is damaged.
  static std::optional<KeptSummary> parse(std::string bytes);
  static std::string serialise(uint64_t key, const Footprint& footprint, const Summary& summary);

  // The key must have been checked, since it stands for the layouts too.
  Summary unpack(const std::vector<Layout>& layouts) const;

  uint64_t key = 0;
  Footprint footprint;
  std::string packed;
};

}  // namespace kernwire::engine::derive
