#include "agent/probe/flusher.h"

#include <pthread.h>

#include <utility>

#include "agent/probe/driver.h"
#include "agent/probe/poll.h"

namespace kernwire::probe {
namespace {

constexpr timespec kFlushPeriod = {0, 100'000'000};
constexpr int64_t kExitWaitSeconds = 10;
constexpr int64_t kFlushWaitSeconds = 2;
constexpr int kForcedFlushTries = 5;
constexpr int kMissedChecksForTakeover = 3;

}  // namespace

Flusher::Flusher(Link& link, const CuptiApi& cupti, const BufferPool& pool, ActivityCopier& copier,
                 std::function<void()> on_tick)
    : link_(link), cupti_(cupti), pool_(pool), copier_(copier), on_tick_(std::move(on_tick)) {}

bool Flusher::start() {
  pthread_t thread{};
  const auto body = [](void* self) -> void* {
    pthread_setname_np(pthread_self(), "kernwire-probe");
    guarded([self] { static_cast<Flusher*>(self)->run(); });
    static_cast<Flusher*>(self)->finished_ = true;
    return nullptr;
  };
  if (create_own_thread(&thread, nullptr, body, this) != 0) return false;
  pthread_detach(thread);
  return true;
}

void Flusher::driver_is_ready() {
  if (!driver_is_ready_.exchange(true)) ring_doorbell(link_.header());
}

void Flusher::run() {
  Header& header = link_.header();
  copier_.leave_out_thread(current_thread_id());
  uint32_t rung = header.doorbell.load();
  while (!exiting_ && !link_.agent_gone()) {
    syscall(SYS_futex, &header.doorbell, FUTEX_WAIT, rung, &kFlushPeriod, nullptr, 0);
    rung = header.doorbell.load();
    if (exiting_ || !driver_is_ready_) continue;
    const uint32_t starts = header.starts;
    on_tick_();
    header.starts_done = starts;
    if (const uint32_t request = header.flush_requests; request != header.flushes_done) {
      force_flush();
      header.flushes_done = request;
    } else {
      flush(0);
      check_that_calls_reach_us();
    }
    look_at_held_work();
  }
  if (link_.agent_gone()) return;
  force_flush();
  link_.report(Status::kFlushedAtExit);
}

void Flusher::check(CUptiResult result, const char* call) {
  if (result != CUPTI_SUCCESS && may_flush() && !failure_reported_.exchange(true)) {
    link_.report(Status::kCuptiCallFailed, result,
                 std::string(call) + " returned " + cupti_.result_name(result));
  }
}

void Flusher::flush(uint32_t flags) {
  // A flush before the first buffer can deadlock, and CUPTI 13.0 can crash in two at once.
  if (!may_flush() || pool_.loans() == 0) return;
  if (!poll_until([this] { return !flushing_.exchange(true); }, kFlushWaitSeconds * kSecond))
    return;
  if (may_flush()) check(cupti_.flush_all(flags), "cuptiActivityFlushAll");
  flushing_ = false;
}

void Flusher::count_dropped(CUcontext context, uint32_t stream) {
  if (!may_flush()) return;
  size_t dropped = 0;
  check(cupti_.get_dropped_records(context, stream, &dropped), "cuptiActivityGetNumDroppedRecords");
  link_.count_loss(kDroppedByCupti, dropped);
}

void Flusher::flush_finished_work() {
  flush(0);
}

void Flusher::force_flush() {
  if (!may_flush() || !driver_is_ready_) return;
  // Finished work first: in a forced flush, a record with no times reads as one that never ran.
  flush(0);
  const uint64_t loans = pool_.loans();
  forcing_ = true;
  // CUPTI does not promise to wait for its worker, or to return a buffer that is still empty.
  bool returned = false;
  for (int tries = 0; !returned && tries < kForcedFlushTries; ++tries) {
    if (tries > 0) nanosleep(&kFlushPeriod, nullptr);
    flush(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    returned = !may_flush() || failure_reported_ || !pool_.any_holds_records(loans);
  }
  forcing_ = false;
  count_dropped(nullptr, 0);
  if (!returned) taken_over("a forced flush did not return our buffers");
}

// Detects a takeover. While CUPTI holds none of our buffers, a traced call must make it ask for
// one. The test is trusted only after such a call has once been seen to leave a record.
void Flusher::check_that_calls_reach_us() {
  if (!may_flush() || !watches_for_takeover_) return;
  const uint64_t loans = pool_.loans();
  const bool idle = !pool_.any_outstanding(loans);
  if (!idle && copier_.saw_own_call()) return;
  driver_version();
  if (!idle || !copier_.saw_own_call() || pool_.loans() != loans) {
    missed_checks_ = 0;
  } else if (++missed_checks_ == kMissedChecksForTakeover) {
    taken_over("driver calls stopped leaving records in our buffers");
  }
}

// Guarded apart, since a lack of memory here must not end the flushing.
void Flusher::look_at_held_work() {
  guarded([this] { may_flush() ? held_work_.look() : held_work_.withdraw(); });
}

void Flusher::taken_over(const char* evidence) {
  if (!abandoned_.exchange(true)) link_.report(Status::kTakenOver, now_ns(), evidence);
}

void Flusher::finish() {
  exiting_ = true;
  ring_doorbell(link_.header());
  poll_until([this] { return finished_.load(); }, kExitWaitSeconds * kSecond);
  // CUPTI's own destructors run next, and the program may release a context after them.
  abandon();
}

}  // namespace kernwire::probe
