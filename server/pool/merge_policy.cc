#include "server/pool/merge_policy.h"

#include <algorithm>
#include <bit>

namespace kernwire::server {
namespace {

// As for a journal file, since the timeline holds a whole segment in memory.
constexpr int64_t kMostRecords = 1'000'000;
constexpr size_t kMostInputs = 64;
constexpr size_t kInputsOfATier = 8;

// 0 for under 8 parts, 1 for under 64, and so on.
int tier_of(const SegmentSize& segment) {
  return (static_cast<int>(std::bit_width(static_cast<uint64_t>(segment.parts))) - 1) / 3;
}

// How many of the first fit in one segment. At least one.
size_t count_fitting(std::span<const SegmentSize> segments, int64_t longest_ns) {
  size_t count = 0;
  for (int64_t records = 0; count < std::min(segments.size(), kMostInputs); ++count) {
    const SegmentSize& next = segments[count];
    records += next.records.value_or(0);
    if (!next.records || records > kMostRecords ||
        next.last_sealed_at_ns - segments.front().first_sealed_at_ns > longest_ns) {
      break;
    }
  }
  return std::max<size_t>(count, 1);
}

}  // namespace

std::span<const SegmentSize> choose_merge(std::span<const SegmentSize> segments, bool has_ended,
                                          int64_t longest_ns) {
  while (!segments.empty()) {
    const size_t fitting = count_fitting(segments, longest_ns);
    if (fitting == segments.size() && !has_ended) break;
    if (fitting > 1) return segments.first(fitting);
    segments = segments.subspan(1);
  }
  while (!segments.empty()) {
    const auto other = std::ranges::find_if(segments, [&](const SegmentSize& each) {
      return tier_of(each) != tier_of(segments.front());
    });
    const auto alike = static_cast<size_t>(other - segments.begin());
    if (alike >= kInputsOfATier) return segments.first(alike);
    segments = segments.subspan(alike);
  }
  return {};
}

}  // namespace kernwire::server
