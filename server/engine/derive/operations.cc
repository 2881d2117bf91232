#include "server/engine/derive/operations.h"

namespace kernwire::engine::derive {
namespace {

using Operations = std::vector<Operation>;

void add_collectives(Slice& slice, int64_t process, Operations& operations) {
  std::vector<int64_t> earlier;
  for (const Operation& operation : operations) {
    if (!operation.is_own) earlier.push_back(operation->start);
  }
  for (const Collective* collective :
       slice.touching<Collective>(process, Spans(slice.own(), std::move(earlier)))) {
    for (Operation& operation :
         std::ranges::equal_range(operations, collective->start, {},
                                  [](const Operation& each) { return each->start; })) {
      if (!operation->is_kernel() || operation->lane->stream != collective->stream) continue;
      operation.kind = WorkKind::kCommunication;
      if (operation.collective == nullptr && operation->start != kNone)
        operation.collective = collective;
    }
  }
}

// With programmatic dependent launch, a kernel begins before the last on its stream has ended.
void take_off_overlaps(Operations& operations) {
  std::map<std::array<int64_t, 3>, Union> streams;
  const Lane* lane = nullptr;
  Union* stream = nullptr;
  const auto is_alike = [](const Operation& a, const Operation& b) {
    return a->duration == b->duration && *a->lane == *b->lane && a->is_kernel() &&
           a->correlation == b->correlation && a->graph_node == b->graph_node;
  };
  for (auto first = operations.begin(); first != operations.end();) {
    auto last = first + 1;
    while (last != operations.end() && (*last)->start == (*first)->start) ++last;
    // Of those that start together, the shortest comes first.
    for (auto next = last; next != first;) {
      const Operation& operation = *--next;
      if (!operation->is_kernel() || !operation.is_timed || operation->lane->stream == kNone)
        continue;
      if (std::exchange(lane, operation->lane) != operation->lane)
        stream = &streams[{lane->device, lane->context, lane->stream}];
      // Records that nothing tells apart share what they add.
      const auto end = next + 1;
      while (next != first && is_alike(*(next - 1), operation)) --next;
      const int64_t added = stream->add(operation->start, operation->end());
      for (auto each = next; each != end; ++each)
        each->counted = end - next == 1 ? added : added / (end - next);
    }
    first = last;
  }
}

struct Repeat {
  const Work* first;
  int64_t merged_ns;  // in which any of the records ran
};

// The driver may run a graph's copy in two parts, and CUPTI then reports each with the whole size.
IntegerMap<Repeat> repeats_among(std::span<const Work* const> work) {
  IntegerMap<std::vector<const Work*>> copies;
  IntegerSet kernels;
  for (const Work* row : work) {
    if (row->graph_node == kNone) continue;
    if (row->shape->kind == WorkKind::kCopy) copies[row->graph_node].push_back(row);
    // A graph with a loop really runs its nodes again, and a kernel in the loop decides when it
    // ends.
    if (row->is_kernel() && !kernels.insert(row->graph_node).second) return {};
  }
  IntegerMap<Repeat> repeats;
  for (const auto& [node, records] : copies) {
    int64_t total = kNone, end = kNone, fewest = kNone, most = kNone;
    const Work* first = records.front();
    for (const Work* row : records) {
      total = sum_of(total, row->duration);
      end = std::max(end, row->end());
      fewest = least_of(fewest, row->bytes);
      most = std::max(most, row->bytes);
      if (least_of(row->start, first->start) != first->start) first = row;
    }
    if (records.size() > 1 && fewest == most)
      repeats[node] = {first, least_of(total, end == kNone ? kNone : end - first->start)};
  }
  return repeats;
}

void merge_repeats(Slice& slice, int64_t process, Operations& operations) {
  IntegerMap<IntegerMap<Repeat>> by_launch;
  const Launches* launches = nullptr;
  for (Operation& operation : operations) {
    if (operation.kind != WorkKind::kCopy || operation->graph_node == kNone ||
        operation->correlation == kNone)
      continue;
    if (launches == nullptr) launches = &launches_of(slice, process);
    const auto [entry, is_new] = by_launch.try_emplace(operation->correlation);
    if (is_new)
      entry->second = repeats_among(launches->work_of(*launches->find(operation->correlation)));
    const auto repeat = entry->second.find(operation->graph_node);
    if (repeat == entry->second.end()) continue;
    operation.is_repeat = operation.work != repeat->second.first;
    operation.counted = operation.is_repeat ? 0 : repeat->second.merged_ns;
  }
}

}  // namespace

const Operations& operations_of(Slice& slice, int64_t process) {
  return slice.once(process, 0, [&] {
    const Filter& filter = slice.filter();
    const Launches* launches = filter.ranges.is_given() ? &launches_of(slice, process) : nullptr;
    const bool is_sampled = slice.process(process).is_sampled;
    const Slice::Rows<Work>& rows = work_of(slice, process);
    Operations operations;
    operations.reserve(rows.size());
    for (const Work* work : rows) {
      operations.push_back(
          {work, work->duration, nullptr, work->shape->kind, slice.owns(*work),
           !is_sampled && work->end() != kNone,
           launches != nullptr ? launches->is_chosen(*work) : filter.has(process, *work), false});
    }
    add_collectives(slice, process, operations);
    take_off_overlaps(operations);
    merge_repeats(slice, process, operations);
    return operations;
  });
}

const std::vector<Launched>& launched_by(Slice& slice, int64_t process) {
  return slice.once(process, 0, [&] {
    const Launches& launches = launches_of(slice, process);
    std::vector<Launched> launched(launches.all().size(), {kNone, kNone, 0, 0});
    for_each_chosen(slice, process, [&](const Operation& operation) {
      const Launch* launch = launches.call_of(*operation.work);
      if (launch == nullptr) return;
      Launched& sums = launched[launch - launches.all().data()];
      sums = {launch->thread, launch->start, sum_of(sums.gpu_ns, operation.counted),
              sums.operations + (operation.is_repeat ? 0 : 1)};
    });
    std::erase_if(launched, [](const Launched& each) { return each.start == kNone; });
    if (!std::ranges::is_sorted(launched, {}, &Launched::start))
      std::ranges::stable_sort(launched, {}, &Launched::start);
    return launched;
  });
}

}  // namespace kernwire::engine::derive
