// What a filter chose. With none, the census tells the same.
#include "server/engine/derive/chosen_ranges.h"
#include "server/engine/derive/deriver.h"

namespace kernwire::engine::derive {
namespace {

void count_work(Slice& slice, Summary& summary) {
  Tally &extents = summary["chosen_extents"], &names = summary["chosen_names"];
  for (const int64_t process : slice.processes()) {
    for_each_chosen(slice, process, [&](const Operation& work) {
      if (work.is_timed) extents.add({process, work->lane->device}, {work->start, work->end()});
      names.add({process, work->lane->device, work->shape->name, work->shape->short_name,
                 work->is_kernel(), work.kind == WorkKind::kCopy},
                {1, work->is_unfinished});
    });
  }
}

void count_host_records(Slice& slice, Summary& summary) {
  for (const int64_t process : slice.processes()) {
    const Launches& launches = launches_of(slice, process);
    const ChosenRanges chosen(slice, process, slice.touching<Range>(process, Spans(slice.own())));
    const auto is_counted = [&](const Call* call) {
      return slice.owns(*call) && launches.is_chosen(*call);
    };
    int64_t ranges = 0, shown_until = kNone;
    for (const Range* range : chosen.all()) {
      if (!chosen.is_own(*range)) continue;
      ++ranges;
      if (range->kind->is_shown_by_nsys)
        shown_until = std::max({shown_until, range->start, range->end()});
    }
    summary["chosen_host_records"].add(
        {process},
        {std::ranges::count_if(calls_of(slice, process), is_counted), ranges, shown_until});
  }
}

// For the views of analysis/filter/narrow.sql. A row has a bit for each of 32 correlations.
void list_calls_inside(Slice& slice, Summary& summary) {
  Tally& inside = summary["calls_inside"];
  if (!slice.filter().ranges.is_given()) return;
  for (const int64_t process : slice.processes()) {
    std::map<int64_t, int64_t> words;
    for (const Launch& launch : launches_of(slice, process).all()) {
      if (launch.is_inside)
        words[launch.correlation >> 5] |= int64_t{1} << (launch.correlation & 31);
    }
    for (const auto& [word, bits] : words) inside.add({process, word, bits});
  }
}

const Deriver::Registration kChosenWork({
    .name = "chosen_work",
    .layouts = {{"chosen_extents", "process, device", "min start_ns, max end_ns"},
                {"chosen_names",
                 "process, device, name text, short_name text, is_kernel flag, is_copy flag",
                 "sum records, sum unfinished"}},
    .of_slice = count_work,
});

const Deriver::Registration kChosenHostRecords({
    .name = "chosen_host_records",
    .layouts = {{"chosen_host_records", "process", "sum calls, sum ranges, max shown_until_ns"}},
    .of_slice = count_host_records,
});

const Deriver::Registration kCallsInside({
    .name = "calls_in_ranges",
    .layouts = {{"calls_inside", "process, word, bits"}},
    .of_slice = list_calls_inside,
    .shrinks = false,
});

}  // namespace
}  // namespace kernwire::engine::derive
