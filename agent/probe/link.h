#pragma once

#include <algorithm>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "agent/probe/agent_socket.h"
#include "agent/probe/chunk_map.h"
#include "agent/probe/writer.h"

namespace kernwire::probe {

// This process's tie to the agent. It is never destroyed, since the program may call into the
// probe until its last instruction. A forked child leaves it behind and makes its own.
// Thread-safe.
class Link {
 public:
  // Registers on first use. Null if there is no agent.
  static Link* get() {
    Link* link = instance_.load(std::memory_order_acquire);
    return link != nullptr ? link : connect();
  }
  // Null unless this process has registered already.
  static Link* existing() { return instance_.load(std::memory_order_acquire); }

  Header& header() const { return chunks_.header(); }
  uint32_t new_writer_id() { return next_writer_.fetch_add(1); }
  struct Claim {
    ChunkHeader* chunk = nullptr;  // now kClaimed
    char* data = nullptr;
    LossCause obstacle = kBufferFull;  // if there is no chunk
  };
  Claim claim_chunk();
  void count_loss(LossCause cause, uint64_t records = 1) const;
  // Once true, it stays so, and nothing more is written.
  bool agent_gone();

  // Writes a rare record through the control writer. `fill` gets the id of `text`.
  template <typename Fill>
  void write_control(std::string_view text, Fill fill) {
    with_control([&](Writer& writer) {
      writer.write(fill(text.empty() ? NameId{0} : writer.name(Text::of(text))));
    });
  }
  // `write` may write one record.
  template <typename Write>
  auto with_control(Write write) {
    const std::lock_guard lock(control_mutex_);
    control_.begin_record();
    return write(control_);
  }
  void report(Status status, int64_t value = 0, std::string_view text = {});

  bool captures_profiler_api() const { return captures_profiler_api_; }
  bool captures_nvtx(std::string_view name) const {
    return !capture_names_.empty() && std::ranges::count(capture_names_, name) > 0;
  }
  void enter_capture(int64_t time);
  void leave_capture(int64_t time);
  // Whether anything is to be recorded just now.
  bool wants_records() const;

 private:
  Link(const AgentSocket& socket, const Region& region);
  static Link* connect();
  static void forget_in_child();

  static std::atomic<Link*> instance_;

  AgentSocket socket_;
  ChunkMap chunks_;
  const bool captures_profiler_api_;
  std::vector<std::string> capture_names_;
  std::atomic<int> capture_depth_ = 0;
  std::atomic<uint32_t> next_writer_ = kControlWriter + 1;
  std::atomic<bool> agent_gone_ = false;
  std::mutex control_mutex_;
  Writer control_;
};

}  // namespace kernwire::probe
