#pragma once

#include <condition_variable>
#include <deque>
#include <map>
#include <mutex>
#include <optional>
#include <vector>

#include "kernwire/v1/collector.pb.h"

namespace kernwire::server {

// The agent daemons that are connected, and the launches on their way to them. Thread-safe.
class Fleet {
 public:
  struct Member {
    v1::Agent agent;
    std::string token_id;
  };

  // Held by an agent's stream for as long as it is open.
  class Seat {
   public:
    // Throws Error if the name is taken.
    Seat(Fleet& fleet, const Member& member);
    Seat(const Seat&) = delete;
    ~Seat();

    std::optional<v1::Assignment> next(std::chrono::milliseconds patience);

   private:
    Fleet& fleet_;
    std::string name_;
  };

  // By name.
  std::vector<Member> members() const;
  // Takes the health of the GPUs that the agent attended with. Throws Error unless it attends now,
  // with this token.
  void set_health(const Member& report);
  // False if the agent has gone.
  bool assign(const std::string& name, const v1::Assignment& assignment);

 private:
  struct Entry {
    Member member;
    std::deque<v1::Assignment> waiting;
  };

  mutable std::mutex mutex_;
  std::condition_variable assigned_;
  std::map<std::string, Entry> entries_;
};

}  // namespace kernwire::server
