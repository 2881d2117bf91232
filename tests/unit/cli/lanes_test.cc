#include "cli/export/lanes.h"

#include <algorithm>

#include "tests/unit/property.h"

namespace kernwire::cli {
namespace {

TEST(Lanes, SlicesInOneLaneNestOrDoNotTouch) {
  EXPECT_TRUE(holds(300, [](std::vector<std::pair<uint8_t, uint8_t>> slices, bool may_nest) {
    std::ranges::sort(slices, {},
                      [](const auto& slice) { return std::pair(slice.first, -slice.second); });
    Lanes lanes(may_nest);
    std::vector<std::pair<size_t, int>> lanes_and_ends;
    for (const auto& [start, duration] : slices) {
      const int end = start + duration;
      const size_t lane = lanes.place(start, end);
      size_t open = 0;
      for (const auto& [earlier_lane, earlier_end] : lanes_and_ends) {
        if (earlier_end <= start) continue;
        ++open;
        RC_ASSERT(earlier_lane != lane || (may_nest && end <= earlier_end));
      }
      RC_ASSERT(lane <= open);
      lanes_and_ends.emplace_back(lane, end);
    }
  }));
}

}  // namespace
}  // namespace kernwire::cli
