// What each piece holds. Slices are planned from this.
#include "server/engine/derive/deriver.h"

namespace kernwire::engine::derive {
namespace {

constexpr size_t kSamplesOfATable = 128;

template <typename Row>
void add_bounds(Context& context, Piece& piece, Summary& summary) {
  const auto& table = piece.rows<Row>(context.database());
  size_t rows = 0;
  for (const auto& [process, list] : table) rows += list.size();
  const auto stride = static_cast<int64_t>(rows / kSamplesOfATable + 1);
  Tally& samples = summary["record_times"];
  int64_t until_sample = stride / 2;
  for (const auto& [process, list] : table) {
    Bounds bounds;
    for (const Row& row : list) {
      if constexpr (requires { row.correlation; }) {
        if (row.correlation != kNone) bounds.correlations.add(row.correlation);
      }
      if (row.start == kNone) {
        ++bounds.untimed;
        continue;
      }
      bounds.starts.add(row.start);
      bounds.times.add(row.extent());
      if (until_sample-- > 0) continue;
      samples.add({process, row.start, stride});
      until_sample = stride - 1;
    }
    const auto first = [](const Interval& interval) {
      return interval.is_empty() ? kNone : interval.from;
    };
    summary["record_bounds"].add(
        {process, static_cast<int64_t>(kTableOf<Row>)},
        {std::ssize(list), bounds.untimed, first(bounds.starts), bounds.starts.to, bounds.times.to,
         first(bounds.correlations), bounds.correlations.to});
  }
}

void add_work(Context& context, Piece& piece, Summary& summary) {
  Tally &lanes = summary["lane_extents"], &names = summary["work_names"];
  for (const auto& [process, list] : piece.rows<Work>(context.database())) {
    for (const Work& work : list) {
      const bool is_timed = work.end() != kNone;
      // The tie goes to the lower `with`, so the negative keeps the last launch.
      lanes.add({process, work.lane->device, work.lane->stream},
                {is_timed ? work.start : kNone, work.end(), is_timed ? work.start : kNone,
                 work.correlation == kNone ? 1 : -work.correlation});
      names.add(
          {process, work.lane->device, work.shape->name, work.shape->short_name, work.is_kernel(),
           work.shape->kind == WorkKind::kCopy},
          {1, work.duration == kNone && !work.is_unfinished, work.is_unfinished, work.correlation});
    }
  }
}

void add_calls(Context& context, Piece& piece, Summary& summary) {
  Tally &threads = summary["calling_threads"], &captures = summary["capture_edges"];
  for (const auto& [process, list] : piece.rows<Call>(context.database())) {
    for (const Call& call : list) {
      const CallKind kind = call.name->call;
      threads.add({process, call.thread}, {call.has_failed && kind.launches_kernels});
      if (kind.ends_capture || (kind.begins_capture && !call.has_failed))
        captures.add({process, call.start}, {kind.begins_capture ? 1 : -1});
    }
  }
}

void take_census(Context& context, Piece& piece, Summary& summary) {
  add_bounds<Work>(context, piece, summary);
  add_bounds<Call>(context, piece, summary);
  add_bounds<Range>(context, piece, summary);
  add_bounds<StreamWait>(context, piece, summary);
  add_bounds<Collective>(context, piece, summary);
  add_bounds<CpuSample>(context, piece, summary);
  add_work(context, piece, summary);
  add_calls(context, piece, summary);
}

const Deriver::Registration kCensus({
    .name = "census",
    .layouts = {{"record_bounds", "process, table_number",
                 "sum records, sum untimed, min first_start_ns, max last_start_ns, max end_ns,"
                 "min first_correlation, max last_correlation"},
                {"record_times", "process, start_ns, records", "", "", Layout::kListed},
                {"lane_extents", "process, device, stream",
                 "min start_ns, max end_ns, max last_start_ns, with minus_correlation"},
                {"work_names",
                 "process, device, name text, short_name text, is_kernel flag, is_copy flag",
                 "sum records, sum untimed, sum unfinished, max last_correlation"},
                {"calling_threads", "process, thread", "sum failed_launches"},
                {"capture_edges", "process, time_ns", "sum change"}},
    .of_piece = take_census,
});

}  // namespace
}  // namespace kernwire::engine::derive
