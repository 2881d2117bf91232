#include "server/engine/derive/launches.h"

#include "server/base/nearly_sorted.h"
#include "server/engine/derive/inside.h"

namespace kernwire::engine::derive {

Launches::Launches(Slice& slice, int64_t process, const Spans& correlations)
    : filter_(&slice.filter()),
      process_(process),
      correlations_(correlations),
      calls_(slice.numbered<Call>(process, correlations)) {
  const Slice::Rows<Work> work = slice.numbered<Work>(process, correlations);
  number(work);
  const auto length = [](const Call* call) { return least_of(call->duration, kForever); };
  for (const Call* call : calls_) {
    Launch& launch = at(call->correlation);
    launch.thread = least_of(launch.thread, call->thread);
    launch.start = least_of(launch.start, call->start);
    launch.end = std::max(launch.end, call->end());
    if (launch.longest == nullptr || length(call) > length(launch.longest)) launch.longest = call;
    if (launch.first == nullptr || comes_before(*call, *launch.first)) launch.first = call;
    if (launch.last == nullptr || !comes_before(*call, *launch.last)) launch.last = call;
  }
  for (const Work* row : work) ++at(row->correlation).works;
  for (uint32_t place = 0; Launch & launch : launches_) {
    launch.first_work = place;
    place += std::exchange(launch.works, 0);
  }
  work_.resize(work.size());
  for (const Work* row : work) {
    Launch& launch = at(row->correlation);
    work_[launch.first_work + launch.works++] = row;
  }
  if (filter_->ranges.is_given()) mark_inside(slice);
  if (filter_->kernels.is_given() || filter_->devices.is_given()) mark_chosen_work();
}

// The next question is mostly about a launch near the last, so the search widens from there.
const Launch* Launches::search(int64_t correlation) const {
  const int64_t count = std::ssize(launches_);
  if (count == 0) return nullptr;
  int64_t first = last_found_, last = last_found_;
  for (int64_t step = 1; first > 0 && launches_[first].correlation > correlation; step *= 2)
    last = std::exchange(first, std::max<int64_t>(first - step, 0));
  for (int64_t step = 1; last < count - 1 && launches_[last].correlation < correlation; step *= 2)
    first = std::exchange(last, std::min(last + step, count - 1)) + 1;
  const auto found = std::ranges::lower_bound(launches_.begin() + first, launches_.begin() + last,
                                              correlation, {}, &Launch::correlation);
  last_found_ = found - launches_.begin();
  return found->correlation == correlation ? &*found : nullptr;
}

// Correlations mostly follow each other, and then need no sorting and no search.
void Launches::number(const Slice::Rows<Work>& work) {
  const auto for_each = [&](const auto& take) {
    for (const Call* call : calls_) take(call->correlation);
    for (const Work* row : work) take(row->correlation);
  };
  for_each([this](int64_t number) {
    if (correlations_.main().holds(number)) dense_.add(number);
  });
  if (!dense_.is_empty() && dense_.to - dense_.from > 32 * (std::ssize(calls_) + std::ssize(work)))
    dense_ = {};
  if (!dense_.is_empty()) places_.resize(dense_.to - dense_.from + 1);
  std::vector<int64_t> others;
  for_each([&](int64_t number) {
    if (!dense_.holds(number)) return others.push_back(number);
    places_[number - dense_.from] = 1;
  });
  server::sort_nearly_sorted(others, std::less());
  others.erase(std::ranges::unique(others).begin(), others.end());
  launches_.reserve(others.size() + std::ranges::count(places_, 1));
  auto other = others.begin();
  for (; other != others.end() && *other < dense_.from; ++other) launches_.push_back({*other});
  for (int64_t i = 0; i < std::ssize(places_); ++i) {
    if (places_[i] == 0) continue;
    launches_.push_back({dense_.from + i});
    places_[i] = static_cast<uint32_t>(launches_.size());
  }
  for (; other != others.end(); ++other) launches_.push_back({*other});
}

void Launches::mark_inside(Slice& slice) {
  Interval times;
  for (const Call* call : calls_) {
    if (call->start != kNone && correlations_.main().holds(call->correlation))
      times.add(call->start);
  }
  std::vector<int64_t> others;
  for (const Call* call : calls_) {
    if (!times.holds(call->start)) others.push_back(call->start);
  }
  const Inside inside(slice, process_, Spans(times, std::move(others)));
  for (Launch& launch : launches_) launch.is_inside = false;
  for (const Call* call : calls_) {
    if (inside.holds(call->thread, call->start)) at(call->correlation).is_inside = true;
  }
}

bool Launches::is_chosen(const Work& work) const {
  if (!filter_->has(process_, work)) return false;
  if (!filter_->ranges.is_given()) return true;
  const Launch* launch = find(work.correlation);
  return launch != nullptr && launch->is_inside;
}

bool Launches::is_chosen(const Call& call) const {
  if (!filter_->window.holds(call.start)) return false;
  if (!filter_->goes_by_names() && !filter_->devices.is_given()) return true;
  const Launch* launch = find(call.correlation);
  return launch == nullptr ? !filter_->goes_by_names()
                           : launch->is_inside && launch->has_chosen_work;
}

// A filter by kernel keeps those kernels' launches. One by device drops the launches of other
// devices' work.
void Launches::mark_chosen_work() {
  const auto is_named = [this](const Work* work) {
    return work->is_kernel() && filter_->kernels.has(work->shape->name);
  };
  const auto is_elsewhere = [this](const Work* work) {
    return work->lane->device != kNone && !filter_->devices.has(work->lane->device);
  };
  for (Launch& launch : launches_) {
    launch.has_chosen_work =
        std::ranges::none_of(work_of(launch), is_elsewhere) &&
        (!filter_->kernels.is_given() || std::ranges::any_of(work_of(launch), is_named));
  }
}

const Slice::Rows<Work>& work_of(Slice& slice, int64_t process) {
  return slice.once(process, 0, [&] { return slice.touching<Work>(process, Spans(slice.own())); });
}

const Slice::Rows<Call>& calls_of(Slice& slice, int64_t process) {
  return slice.once(process, 0, [&] { return slice.touching<Call>(process, Spans(slice.own())); });
}

const Launches& launches_of(Slice& slice, int64_t process) {
  return slice.once(process, 0, [&] {
    Interval own;
    std::vector<int64_t> earlier;
    const auto note = [&](const auto& rows) {
      for (const auto* row : rows) {
        if (row->correlation == kNone) continue;
        slice.owns(*row) ? own.add(row->correlation) : earlier.push_back(row->correlation);
      }
    };
    note(work_of(slice, process));
    note(calls_of(slice, process));
    // It tells whether a number was skipped after the last.
    if (!own.is_empty()) own.to = sum_of(own.to, 1);
    return Launches(slice, process, Spans(own, std::move(earlier)));
  });
}

NearestWork nearest_work(Slice& slice, int64_t process, int64_t correlation, bool is_later) {
  Interval open =
      is_later ? Interval{sum_of(correlation, 1), INT64_MAX} : Interval{0, correlation - 1};
  std::vector<const Holding*> nearest_first;
  for (const Holding& holding : slice.process(process).holdings) nearest_first.push_back(&holding);
  if (!is_later) std::ranges::reverse(nearest_first);
  NearestWork found;
  for (const Holding* holding : nearest_first) {
    if (!open.meets(holding->bounds[kTableOf<Work>].correlations)) continue;
    for (const Work& work : slice.rows_of<Work>(process, *holding)) {
      if (!open.holds(work.correlation) || work.end() == kNone) continue;
      const int64_t known = work.correlation == found.correlation ? found.start : kNone;
      found = {work.correlation, least_of(known, work.start)};
      (is_later ? open.to : open.from) = work.correlation;
    }
  }
  slice.footprint().correlations[{process, kTableOf<Work>}].add(open);
  return found;
}

}  // namespace kernwire::engine::derive
