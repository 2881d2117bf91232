#include "server/engine/derive/sweep.h"

namespace kernwire::engine::derive {
namespace {

bool in_order(const Entry& a, const Entry& b) {
  return a.start != b.start ? a.start < b.start : a.end > b.end;
}

std::vector<Entry> entries_of(Slice& slice, const std::vector<int64_t>& processes, int64_t device) {
  std::vector<Entry> entries;
  const auto merge_from = [&entries](ptrdiff_t had) {
    std::inplace_merge(entries.begin(), entries.begin() + had, entries.end(), in_order);
  };
  for (const int64_t process : processes) {
    const auto had = std::ssize(entries);
    const std::vector<Operation>& operations = operations_of(slice, process);
    if (entries.empty()) entries.reserve(operations.size() / slice.process(process).devices.size());
    for (const Operation& operation : operations) {
      if (operation.is_timed && operation->lane->device == device)
        entries.push_back({&operation, process, operation->start, operation->end()});
    }
    merge_from(had);
  }
  const auto had = std::ssize(entries);
  for (const Stretch& pause :
       slice.given("pauses", processes.front(), device).during(slice.own())) {
    if (slice.own().holds(pause.from))
      entries.push_back({nullptr, processes.front(), pause.from, pause.value});
  }
  merge_from(had);
  return entries;
}

// The last end of the work and the pauses that began before the slice.
int64_t reach_before(Slice& slice, const std::vector<int64_t>& processes, int64_t device) {
  int64_t reach = kNone;
  for (const int64_t process : processes) {
    for (const auto& [lane, end] :
         slice.once(process, 0, [&] { return slice.lane_ends(process); })) {
      if (lane.first == device) reach = std::max(reach, end.end);
    }
  }
  const int64_t from = slice.own().from;
  const Interval since = {std::clamp(reach, -kForever, from), from};
  slice.footprint().times[kTableOf<Work>].add(since);
  for (const Stretch& pause : slice.given("pauses", processes.front(), device).during(since)) {
    if (pause.from < from) reach = std::max(reach, pause.value);
  }
  return reach;
}

void sweep(Slice& slice, const std::vector<int64_t>& processes, Gpu& gpu) {
  const Filter& filter = slice.filter();
  const Stretches until_first = slice.given("first_work", gpu.process, gpu.device);
  int64_t reach = reach_before(slice, processes, gpu.device);
  Union work, kernels, compute, communication;
  bool has_begun = false;
  auto kept = gpu.entries.begin();
  for (Entry entry : gpu.entries) {
    const Operation* operation = entry.operation;
    const int64_t idle_from = std::exchange(reach, std::max(reach, entry.end));
    if (operation != nullptr && !operation->is_own) slice.footprint().chosen.add(entry.start);
    if (operation != nullptr ? !operation->is_chosen : filter.goes_by_names()) continue;
    if (idle_from != kNone && entry.start > idle_from &&
        (has_begun || until_first.at(entry.start) == nullptr))
      entry.gap = entry.start - idle_from;
    if (operation != nullptr) {
      has_begun = true;
      entry.busy = work.add(entry.start, entry.end);
      if ((*operation)->is_kernel()) {
        entry.kernels = kernels.add(entry.start, entry.end);
        entry.of_kind = (operation->kind == WorkKind::kCompute ? compute : communication)
                            .add(entry.start, entry.end);
      }
      if (!operation->is_own) gpu.busy_until = work.reach;
    }
    if (operation == nullptr || operation->is_own) *kept++ = entry;
  }
  gpu.entries.erase(kept, gpu.entries.end());
}

}  // namespace

const std::vector<Gpu>& gpus_of(Slice& slice) {
  return slice.once(0, 0, [&] {
    const Filter& filter = slice.filter();
    std::map<std::pair<int64_t, int64_t>, std::vector<int64_t>> users;  // by rank and device
    for (const auto& [id, process] : slice.unit().processes) {
      for (const int64_t device : process->devices) {
        if (!process->is_sampled && filter.devices.has(device))
          users[{process->rank, device}].push_back(id);
      }
    }
    std::vector<Gpu> gpus;
    for (const auto& [key, processes] : users) {
      const auto is_chosen = [&filter](int64_t process) { return filter.processes.has(process); };
      if (slice.own().from == kNone || std::ranges::none_of(processes, is_chosen)) continue;
      Gpu gpu = {processes.front(), key.second, entries_of(slice, processes, key.second)};
      if (gpu.entries.empty()) continue;
      sweep(slice, processes, gpu);
      gpus.push_back(std::move(gpu));
    }
    return gpus;
  });
}

}  // namespace kernwire::engine::derive
