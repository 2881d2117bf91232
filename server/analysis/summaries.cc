#include "server/analysis/summaries.h"

namespace kernwire::server {

const std::map<std::string, SummaryKind>& summary_kinds() {
  using enum SummaryKind::Scope;
  const auto of_gaps = [](std::vector<std::string> more) {
    more.insert(more.end(), {"pauses", "crowded_patterns", "excused_time", "missing_work"});
    return more;
  };
  static const std::map<std::string, SummaryKind> kKinds = {
      {"census", {kPiece}},
      {"range_census", {kPiece}},
      {"marked_ranges", {kPiece, {"crowded_patterns", "step_markers"}}},
      {"launch_samples", {kPiece, {"doubtful_markers"}}},
      {"step_allocations", {kPiece, {"step_ends"}}},
      {"resuming_kernels", {kPiece, {"resumptions"}}},

      {"kernel_times", {kSlice}},
      {"kernel_shapes", {kSlice}},
      {"transfer_times", {kSlice}},
      {"communication_kernels", {kSlice}},
      {"gpu_sums", {kSlice, {"pauses", "first_work"}}},
      {"start_up_sums", {kSlice, {"pauses", "first_work", "start_ups"}}},
      {"missing_spans", {kSlice, {"captures", "windows"}}},
      {"launch_losses", {kSlice, {"captures", "last_kernels"}}},
      {"idle_causes", {kSlice, of_gaps({"first_work"})}},
      {"stream_idle_causes", {kSlice, of_gaps({})}},
      {"gap_evidence", {kSlice, of_gaps({"first_work", "start_ups", "judged_parts"})}},
      {"kernel_evidence", {kSlice, {"pauses", "first_work", "start_ups"}}},
      {"call_evidence", {kSlice, {"windows", "start_ups", "crowded_patterns"}}},
      {"step_extents", {kSlice, {"step_rules", "step_marks"}}},
      {"step_sums", {kSlice, {"step_rules", "step_marks"}}},
      {"call_times", {kSlice}},
      {"launch_times", {kSlice}},
      {"launch_phases", {kSlice, {"backtraces"}}},
      {"range_tree", {kCostlySlice, {"crowded_patterns", "backward_callers"}}},
      {"label_times", {kSlice, {"crowded_patterns"}}},
      {"nsys_range_times", {kSlice, {"crowded_patterns", "last_range_end"}}},
      {"projections", {kSlice, {"crowded_patterns", "last_range_end"}}},
      {"comparison", {kSlice, {"compared_patterns", "step_rules", "steps"}}},
      {"stack_times", {kSlice}},
      {"sampled_stacks", {kSlice}},
      {"chosen_work", {kSlice}},
      {"chosen_host_records", {kSlice}},

      {"stream_overlaps", {kRareSlice}},
      {"calls_in_ranges", {kRareSlice}},
  };
  return kKinds;
}

}  // namespace kernwire::server
