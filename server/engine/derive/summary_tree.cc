#include "server/engine/derive/summary_tree.h"

#include <fmt/format.h>

#include <bit>
#include <numeric>

#include "common/os/files.h"

namespace kernwire::engine::derive {
namespace {

// This many summaries, or up to twice as many, are kept as one.
constexpr size_t kFewestToMerge = 8;
// The records that have no time are a slice of their own.
constexpr Interval kUntimed = {kNone, kNone};
constexpr Interval kAllTime = {-kForever, kForever - 1};

}  // namespace

std::optional<KeptSummary> Shelf::find(const Session& session, const std::string& name) const {
  std::optional<std::string> bytes = read_file(fs::path(folder_) / session.id / name);
  return bytes ? KeptSummary::parse(std::move(*bytes)) : std::nullopt;
}

SummaryTree::SummaryTree(const Unit& unit, const Deriver& deriver, const Filter& filter,
                         const Givens& givens, const Shelf& shelf, int64_t slice_records)
    : unit_(unit),
      deriver_(deriver),
      filter_(filter),
      givens_(givens),
      shelf_(shelf),
      slice_records_(slice_records),
      uses_shelf_(!unit.session->is_exact && unit.can_merge_under(filter)),
      inside_(filter.ranges.is_given() ? unit.times_inside(filter) : std::vector{kAllTime}) {}

std::vector<Interval> SummaryTree::gather(const std::function<void(const Summary&)>& take) {
  const auto is_chosen = [this](const auto& entry) { return filter_.processes.has(entry.first); };
  if (std::ranges::none_of(unit_.processes, is_chosen)) return {};
  for (const Found& found :
       {visit(kAllTime, unit_.samples), unit_.has_untimed ? visit(kUntimed, {}) : Found()}) {
    for (const KeptSummary& kept : found.summaries) {
      if (take) take(kept.unpack(deriver_.layouts));
    }
  }
  return std::move(left_);
}

bool SummaryTree::could_use_whole(const Interval& slice) const {
  return uses_shelf_ && !reaching_out_.contains({slice.from, slice.to}) &&
         (!filter_.has_window() ||
          (filter_.window.from < slice.from && slice.to <= filter_.window.to));
}

bool SummaryTree::can_use(const Footprint& footprint) const {
  return could_use_whole(footprint.chosen);
}

void SummaryTree::keep(const Interval& part, const Footprint& footprint,
                       const Summary& summary) const {
  if (const auto key = unit_.key(footprint, givens_))
    shelf_.keep(*unit_.session, name_of(part), KeptSummary::serialise(*key, footprint, summary));
}

SummaryTree::Found SummaryTree::visit(const Interval& part, std::span<const Unit::Sample> samples) {
  if (part.from != kNone) {
    // Ranges that began earlier may still be open when a window begins.
    const bool has_records = part.meets(unit_.starts) || part.holds(filter_.window.from);
    if (!has_records || !part.meets(filter_.window) || !meets_any(inside_, part))
      return {{}, !part.meets(unit_.starts)};
  }
  const int64_t records =
      std::transform_reduce(samples.begin(), samples.end(), int64_t{0}, std::plus(),
                            [](const Unit::Sample& sample) { return sample.records; });
  if (could_use_whole(part)) {
    std::optional<KeptSummary> kept = shelf_.find(*unit_.session, name_of(part));
    if (kept && kept->key == unit_.key(kept->footprint, givens_)) {
      if (can_use(kept->footprint)) return {{std::move(*kept)}};
      reaching_out_.emplace(part.from, part.to);
    }
  }
  if (records <= slice_records_ || samples.front().time == samples.back().time) {
    left_.push_back(part);
    return {{}, false};
  }
  const int64_t middle = part.from + (part.to - part.from) / 2;
  const auto later = std::ranges::upper_bound(samples, middle, {}, &Unit::Sample::time);
  Found found = visit({part.from, middle}, {samples.begin(), later});
  Found more = visit({middle + 1, part.to}, {later, samples.end()});
  std::ranges::move(more.summaries, std::back_inserter(found.summaries));
  found.is_whole = found.is_whole && more.is_whole;
  const bool may_grow = unit_.session->is_running && part.to >= unit_.starts.to;
  if (found.is_whole && deriver_.shrinks && !may_grow && found.summaries.size() >= kFewestToMerge &&
      could_use_whole(part))
    merge(part, found);
  return found;
}

void SummaryTree::merge(const Interval& part, Found& found) const {
  Summary merged(deriver_.layouts);
  Footprint footprint;
  footprint.chosen = part;
  for (const KeptSummary& kept : found.summaries) {
    merged.merge(kept.unpack(deriver_.layouts));
    footprint.add(kept.footprint);
  }
  // Records may yet come where there are none.
  for (Interval& time : footprint.times) {
    if (!time.is_empty()) time.add(part);
  }
  const std::optional<uint64_t> key = unit_.key(footprint, givens_);
  if (!key) return;
  std::string bytes = KeptSummary::serialise(*key, footprint, merged);
  found.summaries = {*KeptSummary::parse(bytes)};
  shelf_.keep(*unit_.session, name_of(part), std::move(bytes));
}

std::string SummaryTree::name_of(const Interval& part) const {
  return fmt::format("{}.{}.{:x}.{}", deriver_.name, unit_.first_source,
                     static_cast<uint64_t>(part.from),
                     std::bit_width(static_cast<uint64_t>(part.to - part.from)));
}

}  // namespace kernwire::engine::derive
