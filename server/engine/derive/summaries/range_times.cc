// Ranges by name, with no tree.
#include "server/engine/derive/deriver.h"
#include "server/engine/derive/summaries/nsys_ranges.h"

namespace kernwire::engine::derive {
namespace {

ChosenRanges chosen_ranges(Slice& slice, int64_t process) {
  return {slice, process, slice.touching<Range>(process, Spans(slice.own()))};
}

void time_labels(Slice& slice, Summary& summary) {
  struct Thread {
    Union any;
    IntegerMap<Union> by_label;
  };
  const Labels labels(slice);
  Tally& times = summary["label_times"];
  for (const int64_t process : slice.processes()) {
    const ChosenRanges ranges = chosen_ranges(slice, process);
    std::map<int64_t, Thread> threads;
    for (const Range* range : ranges.all()) {
      const int64_t label = labels.of(*range->name);
      int64_t open = range->duration, added = range->duration;
      if (range->end() != kNone) {
        Thread& thread = threads[range->thread];
        open = thread.by_label[label].add(range->start, range->end());
        added = thread.any.add(range->start, range->end());
      }
      if (ranges.is_own(*range))
        times.add({process, label}, {1, open, added})->add(range->duration);
    }
  }
}

void time_nsys_ranges(Slice& slice, Summary& summary) {
  const NsysRanges shown(slice);
  Tally& times = summary["nsys_range_times"];
  for (const int64_t process : slice.processes()) {
    const ChosenRanges ranges = chosen_ranges(slice, process);
    for (const Range* range : ranges.all()) {
      if (!range->kind->is_shown_by_nsys || !ranges.is_own(*range)) continue;
      times
          .add({process, NsysRanges::domain_of(*range), shown.name_of(*range),
                NsysRanges::is_start_end(*range)},
               {1})
          ->add(shown.duration_of(*range));
    }
  }
}

const Deriver::Registration kLabelTimes({
    .name = "label_times",
    .layouts = {{"label_times", "process, label text", "sum count, sum open_ns, sum added_ns",
                 "recorded", Layout::kBySession}},
    .of_slice = time_labels,
});

const Deriver::Registration kNsysRangeTimes({
    .name = "nsys_range_times",
    .layouts = {{"nsys_range_times", "process, domain text, name text, is_start_end flag",
                 "sum count", "recorded", Layout::kBySession}},
    .of_slice = time_nsys_ranges,
});

}  // namespace
}  // namespace kernwire::engine::derive
