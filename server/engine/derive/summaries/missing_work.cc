// Launches whose work has no record.
#include "server/engine/derive/deriver.h"
#include "server/engine/derive/launches.h"

namespace kernwire::engine::derive {
namespace {

// A large session's slice has no more spans than this. Its neighbouring ones are joined.
constexpr size_t kMostSpans = 1024;

// While a graph is being captured, a call only adds to the graph.
bool gave_work(const Call& call, const Stretches& captures) {
  return call.name->call.gives_work && !call.has_failed && call.correlation != kNone &&
         captures.at(call.start) == nullptr;
}

int64_t first_timed(const Launches& launches, const Launch& launch) {
  int64_t start = kNone;
  for (const Work* work : launches.work_of(launch)) {
    if (work->end() != kNone) start = least_of(start, work->start);
  }
  return start;
}

struct Span {
  int64_t from, until;
  bool is_copy;
  bool is_launch;
};

// From each such launch until the work that was launched next began.
std::vector<Span> missing_spans(Slice& slice, int64_t process) {
  const Launches& launches = launches_of(slice, process);
  const Stretches captures = slice.given("captures", process);
  const Process& facts = slice.process(process);
  const Launch* const end = launches.all().data() + launches.all().size();
  const Interval numbers = launches.correlations().main();
  std::optional<int64_t> after_all;
  Interval searched;
  int64_t found = kNone;
  const auto next_work = [&](const Launch* launch) {
    if (searched.holds(launch->correlation)) return found;
    searched = {launch->correlation, launch->correlation};
    for (++launch; launch != end && numbers.holds(launch->correlation); ++launch) {
      found = first_timed(launches, *launch);
      if (found != kNone) return found;
      searched.to = launch->correlation;
    }
    if (!after_all) after_all = nearest_work(slice, process, numbers.to, true).start;
    return found = *after_all;
  };
  std::vector<Span> spans;
  for (const Call* call : calls_of(slice, process)) {
    const Launch* launch = slice.owns(*call) ? launches.find(call->correlation) : nullptr;
    if (launch == nullptr || facts.is_sampled) continue;
    if (first_timed(launches, *launch) == kNone && gave_work(*call, captures)) {
      const bool is_launch = call->name->call.launches_kernels;
      spans.push_back({call->start, next_work(launch), !is_launch, is_launch});
    }
    // A launch may have been dropped with its work. All that is left of it then is a number that no
    // call has.
    if (!facts.has_dropped || call != launch->last) continue;
    const Launch* next = launches.find(sum_of(call->correlation, 1));
    if (next == nullptr || next->longest == nullptr)
      spans.push_back({call->start, next_work(next == nullptr ? launch : next), false, false});
  }
  return spans;
}

void find_missing_work(Slice& slice, Summary& summary) {
  Tally& missing = summary["missing_spans"];
  for (const int64_t process : slice.processes()) {
    const std::vector<Span> spans = missing_spans(slice, process);
    const Stretches windows = slice.given("windows", process);
    const size_t stride = slice.session().is_exact ? 1 : spans.size() / kMostSpans + 1;
    for (size_t i = 0; i < spans.size(); ++i) {
      const Span& span = spans[i];
      const int64_t group =
          stride == 1 || span.until == kNone ? span.until : spans[i - i % stride].from;
      missing.add({process, span.is_copy, windows.value_at(span.from), group},
                  {span.from, span.until, span.is_launch});
    }
  }
}

// A live run's agent counts these itself.
void count_lost_launches(Slice& slice, Summary& summary) {
  if (!slice.session().is_imported) return;
  for (const int64_t process : slice.processes()) {
    const Launches& launches = launches_of(slice, process);
    const Stretches captures = slice.given("captures", process);
    const int64_t last = slice.given_value("last_kernels", process);
    int64_t count = 0, lost = 0, lost_at_end = 0;
    for (const Call* call : calls_of(slice, process)) {
      if (!slice.owns(*call) || !call->name->call.launches_kernels || !gave_work(*call, captures))
        continue;
      ++count;
      const Launch& launch = *launches.find(call->correlation);
      const bool is_inner = call != launch.first && launch.first->name->call.launches_kernels;
      if (launch.works == 0 && last != kNone && !is_inner)
        ++(call->correlation < last ? lost : lost_at_end);
    }
    if (count > 0) summary["launch_losses"].add({process}, {count, lost, lost_at_end});
  }
}

const Deriver::Registration kMissingSpans({
    .name = "missing_spans",
    .layouts = {{"missing_spans", "process, is_copy flag, window_ns, span",
                 "min from_ns, max until_ns, max has_launch flag"}},
    .of_slice = find_missing_work,
    .follows_filter = false,
});

const Deriver::Registration kLaunchLosses({
    .name = "launch_losses",
    .layouts = {{"launch_losses", "process", "sum launches, sum lost, sum lost_at_end"}},
    .of_slice = count_lost_launches,
    .follows_filter = false,
});

}  // namespace
}  // namespace kernwire::engine::derive
