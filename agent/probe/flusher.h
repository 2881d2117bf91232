#pragma once

#include <atomic>
#include <functional>

#include "agent/probe/activity_copier.h"
#include "agent/probe/buffer_pool.h"
#include "agent/probe/held_work.h"

namespace kernwire::probe {

// The probe's one thread. By itself CUPTI delivers only full buffers, so this asks for finished
// work ten times a second. It also does the forced flushes, so that whoever wants one can wait
// for a bounded time, and notices when another CUPTI client has taken our records.
class Flusher {
 public:
  // `on_tick` runs on the thread, before each flush.
  Flusher(Link& link, const CuptiApi& cupti, const BufferPool& pool, ActivityCopier& copier,
          std::function<void()> on_tick);

  // False if the process may not have another thread.
  bool start();
  // Until this is called, the thread makes no calls: before cuInit has finished, a call from a
  // second thread can crash the driver.
  void driver_is_ready();
  void tracing_began() { tracing_ = true; }
  // Switch this off while counters are collected, since the profiler API may itself stop the
  // records.
  void watch_for_takeover(bool on) { watches_for_takeover_ = on; }
  // Flushes on the calling thread. That may be inside a CUPTI API callback, but no other kind of
  // callback.
  void flush_finished_work();
  // Takes over the count of records that CUPTI has dropped.
  void count_dropped(CUcontext context, uint32_t stream);
  // The last flush, at exit.
  void finish();
  // No more calls into CUPTI.
  void abandon() { abandoned_ = true; }
  // Call when another client has taken CUPTI over. Reports that once, and stops flushing.
  void taken_over(const char* evidence);

  bool forcing() const { return forcing_; }

 private:
  bool may_flush() const { return tracing_ && !abandoned_; }
  void run();
  void check(CUptiResult result, const char* call);
  void flush(uint32_t flags);
  void force_flush();
  void check_that_calls_reach_us();
  void look_at_held_work();

  Link& link_;
  const CuptiApi& cupti_;
  const BufferPool& pool_;
  ActivityCopier& copier_;
  std::function<void()> on_tick_;
  HeldWork held_work_{link_, cupti_, pool_};
  int missed_checks_ = 0;
  std::atomic<bool> driver_is_ready_ = false;
  std::atomic<bool> tracing_ = false;
  std::atomic<bool> watches_for_takeover_ = true;
  std::atomic<bool> flushing_ = false;
  std::atomic<bool> abandoned_ = false;
  std::atomic<bool> forcing_ = false;
  std::atomic<bool> failure_reported_ = false;
  std::atomic<bool> exiting_ = false;
  std::atomic<bool> finished_ = false;
};

}  // namespace kernwire::probe
