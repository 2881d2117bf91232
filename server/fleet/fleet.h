#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <vector>

#include "common/os/error.h"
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

  virtual ~Fleet() = default;

  // By name.
  virtual std::vector<Member> members() const { return seated(); }
  // The agents that are connected to this collector itself.
  std::vector<Member> seated() const;
  // Updates the health of the GPUs that the agent listed when it connected. Throws Error unless it
  // is connected now, with this token.
  void set_health(const Member& report);
  // False if the agent has gone.
  virtual bool assign(const std::string& name, const v1::Assignment& assignment);
  // Runs `work` while nobody else can choose agents.
  virtual void choosing(const std::function<void()>& work);

 protected:
  static Error name_taken(const std::string& name);
  bool is_seated(const std::string& name) const;
  // Hooks for telling other collectors. on_seated() throws to refuse the agent, and on_left() must
  // not throw.
  virtual void on_seated(const Member&) {}
  virtual void on_changed(const Member&) {}
  virtual void on_left(const std::string&) {}

 private:
  void unseat(const std::string& name);

  struct Entry {
    Member member;
    std::deque<v1::Assignment> waiting;
  };

  std::mutex choosing_;
  mutable std::mutex mutex_;
  std::condition_variable assigned_;
  std::map<std::string, Entry> entries_;
};

}  // namespace kernwire::server
