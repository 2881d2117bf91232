#include "common/import/formats/autograd_events.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/schema/notes.h"
#include "common/values/units.h"

namespace kernwire::readers {
namespace {

int64_t end_of(Span span) {
  return span.start + span.duration;
}

bool is_timed(Span span) {
  return span.start >= 0 && span.duration >= 0 && span.duration < kLatestTime - span.start;
}

}  // namespace

bool AutogradEvents::take(KinetoEvent& event) {
  const std::string_view track = text_of(event.pid);
  const bool is_on_gpu = equals_any_case(track, "CUDA functions");
  if (!is_on_gpu && !equals_any_case(track, "CPU functions")) return false;
  const int64_t thread = scaled_integer(event.tid).value_or(kNull);  // on the GPU, the device
  const int64_t id = scaled_integer(event.id).value_or(kNull);
  if (event.phase == "s") {
    arrow_starts_[id] = {event.span.start, thread};
  } else if (event.phase == "f") {
    arrows_by_end_.emplace(std::tuple(thread, event.span.start, writer_.name(event.name)), id);
  } else if (is_on_gpu && event.phase == "X") {
    operators_.push_back({thread, event.span, writer_.name(event.name)});
  } else {
    if (event.category.empty()) event.category = "cpu_op";
    return false;
  }
  return true;
}

// The file tells neither which calls the operator made nor how long they took.
void AutogradEvents::add_launch(Operator& op, int64_t correlation) {
  const std::tuple end(op.device, op.span.start, op.name);
  const auto arrow = arrows_by_end_.lower_bound(end);
  if (arrow == arrows_by_end_.end() || arrow->first != end) return;
  const auto call = arrow_starts_.find(arrows_by_end_.extract(arrow).mapped());
  if (call == arrow_starts_.end()) return;
  op.correlation = correlation;
  writer_.add_api_call({call->second.start, kNull}, {process_, call->second.thread}, op.name,
                       correlation, kNull);
}

void AutogradEvents::add_own_time(const Operator& op, Span span) {
  writer_.add_kernel({span, {process_, op.device}, op.correlation}, *op.name, {});
}

void AutogradEvents::finish() {
  if (operators_.empty()) {
    if (arrow_starts_.empty()) return;
    return writer_.explain_missing_work(
        fmt::format("{} used the GPU, but this version of torch.autograd.profiler wrote no GPU "
                    "times. Record with torch.profiler instead.",
                    counted(std::ssize(arrow_starts_), "operator")));
  }
  for (size_t i = 0; i < operators_.size(); ++i)
    add_launch(operators_[i], static_cast<int64_t>(i) + 1);
  std::ranges::stable_sort(operators_, [](const Operator& a, const Operator& b) {
    return std::tie(a.device, a.span.start, b.span.duration) <
           std::tie(b.device, b.span.start, a.span.duration);
  });
  std::vector<const Operator*> open;
  int64_t done = 0;
  // Each stretch of time goes to the innermost operator that is open in it.
  const auto advance = [&](int64_t time) {
    while (!open.empty() && done < time) {
      const int64_t end = std::min(time, end_of(open.back()->span));
      if (end > done) add_own_time(*open.back(), {done, end - done});
      done = std::max(done, end);
      if (end < time) open.pop_back();
    }
    done = time;
  };
  for (const Operator& op : operators_) {
    if (!is_timed(op.span) || op.span.duration == 0) {
      add_own_time(op, op.span);
      continue;
    }
    if (!open.empty() && open.back()->device != op.device) advance(kLatestTime);
    advance(op.span.start);
    open.push_back(&op);
  }
  advance(kLatestTime);
  writer_.note(notes::kOperatorsAsKernels,
               "This trace of torch.autograd.profiler has no kernels, so each operator's own time "
               "on the GPU is listed as one. That time includes any wait for the host. For real "
               "kernels, record with torch.profiler.");
}

}  // namespace kernwire::readers
