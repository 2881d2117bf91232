#include "common/import/formats/nsys_scheduling.h"

#include "common/import/formats/nsys_ids.h"
#include "common/schema/notes.h"

namespace kernwire::readers {
namespace {

using Row = Database::Row;

// Keeps what a small file can give in proportion to it.
constexpr double kMostSamplesPerRow = 1000;

struct Switch {
  ThreadKey thread;
  int64_t time = kNull;
  bool is_onto_core = false;
  const Name* state = nullptr;  // in which it left the core

  bool operator<(const Switch& other) const {
    return std::tie(thread.process, thread.thread, time) <
           std::tie(other.thread.process, other.thread.thread, other.time);
  }
};

}  // namespace

void NsysScheduling::count_sample(const Row& row, int64_t process) {
  sampled_processes_.try_emplace(pid_in(row.integer("globalTid")), process);
  ++samples_;
}

// Null for a thread that ended. The numbers are those of ENUM_SAMPLING_THREAD_STATE.
const Name* NsysScheduling::state_after(const Row& row) {
  enum State { kRunning = 1, kUninterruptible = 3, kTerminated = 5 };
  switch (row.count("threadState")) {
    case kRunning:
      return writer_.name("waiting_for_core");
    case kUninterruptible:
      return writer_.name("waiting_for_io");
    case kTerminated:
      return nullptr;
    default:
      return writer_.name("blocked");
  }
}

void NsysScheduling::read(Database& database, const Threads& watched) {
  SpilledSorter<Switch> switches;
  database.scan("SCHED_EVENTS", [&](const Row& row) {
    const auto id = row.integer("globalTid");
    const auto process = sampled_processes_.find(pid_in(id));
    const int64_t time = tables_.time(row.integer("start"));
    if (process == sampled_processes_.end() || time < 0 || time >= kLatestTime) return;
    ++switches_;
    switches.add(
        {{process->second, tid_in(id)}, time, row.count("isSchedIn") > 0, state_after(row)});
  });
  Switch last;
  switches.drain([&](const Switch& next) {
    const Switch first = std::exchange(last, next);
    const std::pair thread(next.thread.process, next.thread.thread);
    // Between two events of one direction, others were lost.
    if (std::pair(first.thread.process, first.thread.thread) != thread ||
        first.is_onto_core == next.is_onto_core) {
      return;
    }
    const int64_t length = next.time - first.time;
    if (first.is_onto_core) {
      running_ns_ += static_cast<double>(length);
    } else if (first.state != nullptr && watched.contains(thread)) {
      waiting_ns_ += static_cast<double>(length);
      waits_.add({next.thread, {first.time, length}, first.state});
    }
  });
}

int64_t NsysScheduling::period() const {
  const double mean = running_ns_ / static_cast<double>(samples_);
  return mean >= 1 && mean < static_cast<double>(kLatestTime) ? static_cast<int64_t>(mean) : kNull;
}

void NsysScheduling::add_waiting_samples() {
  const int64_t step = period();
  if (step == kNull) return;
  if (waiting_ns_ / static_cast<double>(step) >
      kMostSamplesPerRow * static_cast<double>(samples_ + switches_)) {
    return writer_.note(notes::kEventsSkipped,
                        "Its threads waited far longer than they ran, so `cpu_samples` has only "
                        "the samples of running threads.");
  }
  // One clock ticks through all of a thread's waits, so that short ones add up.
  ThreadKey thread;
  int64_t until_tick = 0;
  waits_.drain([&](const Wait& wait) {
    if (std::tie(thread.process, thread.thread) !=
        std::tie(wait.thread.process, wait.thread.thread)) {
      thread = wait.thread;
      until_tick = step / 2;
    }
    for (; until_tick < wait.span.duration; until_tick += step)
      writer_.add_cpu_sample(wait.span.start + until_tick, thread, {kNull, wait.state, step});
    until_tick -= wait.span.duration;
  });
}

}  // namespace kernwire::readers
