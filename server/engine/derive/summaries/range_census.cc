// The ranges of each piece by label, and those that mark steps.
#include "server/engine/derive/deriver.h"
#include "server/engine/derive/host_ranges.h"

namespace kernwire::engine::derive {
namespace {

// As in analysis/tables/crowded_patterns.sql.
constexpr size_t kMostLabelsOfAPattern = 1000;

IntegerSet crowded_patterns(const Piece::ByProcess<Range>& ranges) {
  IntegerMap<IntegerSet> labels;
  IntegerSet crowded;
  for (const auto& [process, list] : ranges) {
    for (const Range& range : list) {
      const Name& name = *range.name;
      if (name.pattern == name.label || crowded.contains(name.pattern)) continue;
      IntegerSet& alike = labels[name.pattern];
      alike.insert(name.label);
      if (alike.size() > kMostLabelsOfAPattern) crowded.insert(name.pattern);
    }
  }
  return crowded;
}

void count_ranges(Context& context, Piece& piece, Summary& summary) {
  const auto& ranges = piece.rows<Range>(context.database());
  const IntegerSet crowded = crowded_patterns(ranges);
  Tally &groups = summary["range_groups"], &overheads = summary["overhead_ranges"];
  for (const auto& [process, list] : ranges) {
    for (const Range& range : list) {
      const Name& name = *range.name;
      const bool is_crowded = crowded.contains(name.pattern);
      const bool is_timed = range.duration != kNone;
      groups.add({process, range.thread, range.kind->kind, range.kind->domain,
                  is_crowded ? name.pattern : name.label, name.pattern, is_crowded,
                  is_crowded ? 0 : name.form},
                 {1, range.depth == 0, is_timed, range.duration, is_timed ? range.start : kNone,
                  range.end(), std::max(range.start, range.end()), name.key});
      if (range.kind->is_overhead) overheads.add({process, range.start, range.duration, name.key});
    }
  }
}

void list_markers(Context& context, Piece& piece, Summary& summary) {
  const Labels labels(context);
  Tally& markers = summary["marked_ranges"];
  for (const auto& [process, list] : piece.rows<Range>(context.database())) {
    const IntegerMap<int64_t> wanted = context.given_values("step_markers", process);
    if (wanted.empty()) continue;
    for (const Range& range : list) {
      const int64_t label = labels.of(*range.name);
      if (range.duration != kNone && wanted.contains(label))
        markers.add({process, range.thread, range.name->key, label, range.start, range.duration});
    }
  }
}

const Deriver::Registration kRangeCensus({
    .name = "range_census",
    .layouts = {{"range_groups",
                 "process, thread, kind text, domain text, label text, pattern text, is_crowded "
                 "flag, form",
                 "sum instances, sum outermost, sum timed, sum total_ns, min first_ns, max last_ns,"
                 "max shown_until_ns, min example text"},
                {"overhead_ranges", "process, start_ns, duration_ns, name text", "", "",
                 Layout::kListed}},
    .of_piece = count_ranges,
});

const Deriver::Registration kMarkedRanges({
    .name = "marked_ranges",
    .layouts = {{"marked_ranges", "process, thread, name text, label text, start_ns, duration_ns",
                 "", "", Layout::kListed}},
    .of_piece = list_markers,
});

}  // namespace
}  // namespace kernwire::engine::derive
