#pragma once

#include <condition_variable>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "common/os/clock.h"
#include "server/store/catalogue.h"

namespace kernwire::server {

// Which sources have an agent on the line, and the instructions on their way to them. Thread-safe.
class LiveSources {
 public:
  // Held by an upload for as long as it is open.
  class Line {
   public:
    Line(LiveSources& live, std::string source);
    Line(const Line&) = delete;
    ~Line();

    // Call for each request: its arrival confirms the instructions of the reply before it.
    std::vector<v1::RunControl> exchange_controls();
    // The source has ended, so nobody need wait for it.
    void end();

   private:
    LiveSources& live_;
    std::string source_;
    uint64_t sent_ = 0;
  };

  // How long a source stays live after its line has dropped, for it to redial.
  static constexpr int64_t kGrace = 10 * kSecond;
  static constexpr int64_t kControlPatience = 10 * kSecond;

  virtual ~LiveSources() = default;

  // A collector that has just started treats every source as if its line had just dropped.
  virtual bool is_live(const SourceRecord& source) const;
  // Those that have been on the line lately, or are expected.
  virtual std::vector<std::string> sources() const;
  // The sources that are uploading to this collector now, or that it has just refused, each with
  // its trouble.
  std::map<std::string, std::string> on_line() const;
  // A launch is on its way to these sources' agents.
  virtual void expect(const std::vector<std::string>& sources);
  // Sends the instruction, and waits until the sources' agents have it. Returns the sources that
  // can't be reached.
  virtual std::vector<std::string> send(const std::vector<std::string>& sources,
                                        const v1::RunControl& control);
  // Queues the instruction without waiting. It stays queued until the agent takes it.
  virtual void post(const std::string& source, const v1::RunControl& control);

  // Why its records are delayed; empty when they are not.
  void set_trouble(const std::string& source, const std::string& trouble);
  virtual std::string trouble(const std::string& source) const;

 protected:
  static bool had_agent(const SourceRecord& source) {
    return !source.header || !source.header->from_recording();
  }
  // The separate steps of sending an instruction. queue() returns the number that the others take.
  uint64_t queue(const std::string& source, const v1::RunControl& control);
  bool is_queued(const std::string& source, uint64_t number) const;
  void unqueue(const std::string& source, uint64_t number);

 private:
  struct State {
    int lines = 0;
    int64_t last_seen = 0;
    bool has_ended = false;
    std::string trouble;
    std::map<uint64_t, v1::RunControl> unconfirmed;
  };

  const int64_t started_at_ = monotonic_ns();
  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::map<std::string, State> sources_;
  uint64_t last_control_ = 0;
};

}  // namespace kernwire::server
