#pragma once

#include <map>
#include <unordered_map>

#include "agent/capture/probe_names.h"
#include "agent/capture/windows.h"
#include "agent/diagnosis/process_evidence.h"

namespace kernwire::agent {

// Pairs one process's NVTX starts and ends into ranges. One that never ends has no duration.
class RangeTracker {
 public:
  struct Event {
    int64_t time;
    uint32_t thread;
    SharedName name;
    SharedName domain;
  };

  RangeTracker(Outbox& outbox, const Windows& windows, ProcessEvidence& observed)
      : outbox_(outbox), windows_(windows), observed_(observed) {}

  void push(uint32_t writer, uint32_t serial, Event event);
  void pop(uint32_t writer, uint32_t serial, int64_t time);
  void withdraw(uint32_t writer, uint32_t serial);
  void add_whole(const Event& start, int64_t end) { emit(start, end, 0); }
  void start(uint64_t id, Event event);
  void end(uint64_t id, int64_t time);
  void mark(const Event& event);

  // Up to `most` of the ranges that began before `time` and are still open. Where there are more,
  // those that began last.
  std::vector<v1::OpenWork> open_since(int64_t time, size_t most) const;

  void end_writer(uint32_t writer);
  void end_process();

 private:
  struct Pushed {
    Event event;
    uint32_t serial;
  };
  struct Stack {
    SharedName domain;
    std::vector<Pushed> ranges;
  };

  std::vector<Stack>& stacks_of(uint32_t writer);
  void note_start(const Event& event);
  void emit(const Event& start, int64_t end, int64_t depth);
  void emit_still_open(const Event& start, int64_t depth);

  Outbox& outbox_;
  const Windows& windows_;
  ProcessEvidence& observed_;
  const Name kind_{"nvtx"};
  std::unordered_map<uint32_t, std::vector<Stack>> stacks_;
  std::pair<uint32_t, std::vector<Stack>*> last_used_{0, nullptr};
  std::map<uint64_t, Event> started_;
  std::map<uint64_t, int64_t> ended_early_;  // ends that were read before their start
};

}  // namespace kernwire::agent
