#pragma once

#include <condition_variable>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "common/clock.h"
#include "kernwire/v1/run.pb.h"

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

  // True for a while after its line has dropped, and after our own start, for it to redial.
  bool is_live(const std::string& source, bool had_agent) const;
  // Those that have been on the line lately, or are expected.
  std::vector<std::string> sources() const;
  // A launch is on its way to this source's agent.
  void expect(const std::string& source);
  // Waits until their agents have it. Returns the sources that can't be reached.
  std::vector<std::string> send(const std::vector<std::string>& sources,
                                const v1::RunControl& control);
  // Does not wait, and holds it for as long as it takes.
  void post(const std::string& source, const v1::RunControl& control);

  // Why we are not taking its records; empty when we are.
  void set_trouble(const std::string& source, const std::string& trouble);
  std::string trouble(const std::string& source) const;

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
