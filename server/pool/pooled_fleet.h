#pragma once

#include "common/os/clock.h"
#include "server/fleet/fleet.h"
#include "server/pool/membership.h"

namespace kernwire::server {

// The agents of every collector, shared through the catalogue. A launch for an agent that is
// connected to another collector waits in the catalogue. That collector, or whichever one the agent
// fails over to, picks it up.
class PooledFleet final : public Fleet {
 public:
  PooledFleet(SqlDatabase& db, const Membership& membership) : db_(db), membership_(membership) {}

  std::vector<Member> members() const override;
  bool assign(const std::string& name, const v1::Assignment& assignment) override;
  void choosing(const std::function<void()>& work) override;

 private:
  void on_seated(const Member& member) override;
  void on_changed(const Member& member) override;
  void on_left(const std::string& name) override;
  // False if the agent is connected to another collector that is alive.
  bool announce(const Member& member);
  void announce_all();
  void pick_up_assignments();

  SqlDatabase& db_;
  const Membership& membership_;
  std::mutex announcing_;
  // The membership generation in which we last told the catalogue exactly which agents are
  // connected here.
  std::atomic<int64_t> announced_for_ = membership_.generation();
  Periodic polling_{100 * kMillisecond, [this] {
                      if (announced_for_ != membership_.generation()) announce_all();
                      pick_up_assignments();
                    }};
};

}  // namespace kernwire::server
