#include "cli/arguments/report_filter.h"

#include "common/os/error.h"
#include "common/text/text.h"
#include "common/values/rank_list.h"

namespace kernwire::cli {

void FilterOptions::add_to(Command& command) {
  command.duration(
      "--from", from_ns,
      "Count only work that began at or after this time, measured from the session's start");
  command.duration(
      "--until", until_ns,
      "Count only work that began before this time, measured from the session's start");
  command.text("--range", range, "PATTERN",
               "Count only work that was launched inside ranges with a matching name");
  command.text("--ranks,--rank", ranks, "LIST", "Count only these ranks, such as 0,8-15");
  command.text("--device", devices, "LIST", "Count only these GPUs, such as 0,2");
  command.text("--kernel", kernel, "REGEX", "Count only kernels whose names match");
  command.text("--step", step, "PATTERN", "The range or kernel that marks each step (iteration)");
}

v1::ReportFilter FilterOptions::parse() const {
  v1::ReportFilter filter;
  if (from_ns >= 0) filter.set_from_ns(from_ns);
  if (until_ns >= 0) filter.set_until_ns(until_ns);
  filter.set_range(valid_utf8(range));
  filter.set_kernel(valid_utf8(kernel));
  filter.set_step(valid_utf8(step));
  for (const std::string& text : split(devices, ',')) {
    const auto device = parse_integer(trim(text));
    if (!device) throw UsageError("--device takes GPU numbers, such as 0,2, not '" + text + "'.");
    filter.add_devices(*device);
  }
  if (ranks.empty()) return filter;
  const RankList list = RankList::parse(ranks);
  for (const RankList::Range& span : list.ranges()) {
    v1::RankRange& added = *filter.add_ranks();
    added.set_first(span.first);
    added.set_last(span.last);
  }
  return filter;
}

}  // namespace kernwire::cli
