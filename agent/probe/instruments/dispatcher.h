#pragma once

#include <atomic>
#include <functional>
#include <vector>

#include "agent/probe/instruments/instrument.h"

namespace kernwire::probe {

// Gives each of CUPTI's callbacks to the instruments that want it, and keeps a callback on only
// while one of them is listening. Call add() and then begin() from one thread, and after those
// tick() from one thread. The rest is thread-safe and takes no lock.
class Dispatcher {
 public:
  explicit Dispatcher(const CuptiApi& cupti) : cupti_(cupti) {}

  void add(Instrument& instrument);
  // `on_refusal` is called for each required callback that CUPTI refuses.
  void begin(CUpti_SubscriberHandle subscriber, const std::function<void(CUptiResult)>& on_refusal);
  void tick();

  void on_callback(Callback callback, const void* data) const;
  void on_failure_recorded(Callback call) const;
  void stop() const;

 private:
  using Members = uint32_t;  // a bit for each of `instruments_`
  struct Route {
    Members wanted_by = 0;
    bool is_required = false;
  };

  Members who_wants(Callback callback) const;
  void follow_listeners(const std::function<void(CUptiResult)>& on_refusal);
  template <typename Visit>
  void for_each(Members members, Visit visit) const;

  const CuptiApi& cupti_;
  CUpti_SubscriberHandle subscriber_ = nullptr;
  std::vector<Instrument*> instruments_;
  std::vector<std::vector<Route>> routes_;  // by domain and id
  std::atomic<Members> listening_ = 0;
};

}  // namespace kernwire::probe
