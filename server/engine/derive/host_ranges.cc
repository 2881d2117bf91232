#include "server/engine/derive/host_ranges.h"

namespace kernwire::engine::derive {

const Spans& host_times_of(Slice& slice, int64_t process) {
  return slice.once(process, 0, [&] {
    const Launches& launches = launches_of(slice, process);
    std::vector<int64_t> others;
    for (const Work* work : work_of(slice, process)) {
      const Launch* launch = slice.owns(*work) ? launches.call_of(*work) : nullptr;
      if (launch != nullptr && !slice.own().holds(launch->start)) others.push_back(launch->start);
    }
    return Spans(slice.own(), std::move(others));
  });
}

const Slice::Rows<Range>& ranges_of(Slice& slice, int64_t process) {
  return slice.once(process, 0,
                    [&] { return slice.touching<Range>(process, host_times_of(slice, process)); });
}

HostRanges::HostRanges(Slice& slice, const Slice::Rows<Range>& ranges) {
  const Labels labels(slice);
  for (const Range* range : ranges) {
    if (range->kind->is_python || range->start == kNone || range->thread == kNone) continue;
    Thread& thread = threads_[range->thread];
    if (range->duration >= kMillisecond && is_data_loader(label_of(range->name->text))) {
      thread.loaders.push_back(range->extent());
      thread.longest_loader = std::max(thread.longest_loader, range->duration);
    }
    if (!range->nests()) continue;
    int64_t outer = std::ssize(thread.nodes) - 1;
    while (outer >= 0 && thread.nodes[outer].closes <= range->opens())
      outer = thread.nodes[outer].outer;
    thread.nodes.push_back({range->opens(), range->closes(), labels.of(*range->name), outer});
  }
}

int64_t HostRanges::label_during(int64_t thread, Interval time) const {
  constexpr int kMostLevels = 64;
  constexpr int64_t kNear = 8;
  const auto found = threads_.find(thread);
  if (found == threads_.end()) return kNone;
  const std::vector<Node>& nodes = found->second.nodes;
  // Whatever takes half of that time is open in the middle of it.
  const int64_t middle = time.from + time.to;
  // The next question is mostly about a time near the last.
  int64_t& next = found->second.hint;
  int64_t first = std::max<int64_t>(0, next - kNear),
          last = std::min(std::ssize(nodes), next + kNear);
  if (first > 0 && nodes[first].opens > middle) first = 0;
  if (last < std::ssize(nodes) && nodes[last].opens <= middle) last = std::ssize(nodes);
  next = std::ranges::upper_bound(nodes.begin() + first, nodes.begin() + last, middle, {},
                                  &Node::opens) -
         nodes.begin();
  for (int64_t at = next - 1, levels = 0; at >= 0 && levels < kMostLevels; at = nodes[at].outer) {
    const Node& node = nodes[at];
    if (node.closes <= middle) continue;
    if (std::min(node.closes, 2 * time.to) - std::max(node.opens, 2 * time.from) >=
        time.to - time.from)
      return node.label;
    ++levels;
  }
  return kNone;
}

Interval HostRanges::loading_at(int64_t thread, int64_t time) const {
  const auto found = threads_.find(thread);
  if (found == threads_.end()) return {};
  const std::vector<Interval>& loaders = found->second.loaders;
  Interval loading = {kNone, kNone};
  for (auto loader = std::ranges::lower_bound(loaders, time - found->second.longest_loader, {},
                                              &Interval::from);
       loader != loaders.end() && loader->from <= time; ++loader) {
    if (loader->holds(time)) loading = {loader->from, std::max(loading.to, loader->to)};
  }
  return loading.from == kNone ? Interval() : loading;
}

const HostRanges& host_ranges_of(Slice& slice, int64_t process) {
  return slice.once(process, 0, [&] { return HostRanges(slice, ranges_of(slice, process)); });
}

const HostRanges& host_ranges_at(Slice& slice, int64_t process, int64_t time) {
  return slice.once(process, time, [&] {
    return HostRanges(slice, slice.touching<Range>(process, Spans({time, time})));
  });
}

}  // namespace kernwire::engine::derive
