#include "agent/probe/instruments/dispatcher.h"

#include <bit>
#include <limits>
#include <stdexcept>

#include "agent/probe/system.h"

namespace kernwire::probe {

void Dispatcher::add(Instrument& instrument) {
  if (instruments_.size() == std::numeric_limits<Members>::digits) {
    throw std::length_error("Dispatcher::Members needs more bits");
  }
  const Members member = Members{1} << instruments_.size();
  instruments_.push_back(&instrument);
  for (const WantedCallback& wanted : instrument.callbacks()) {
    if (routes_.size() <= wanted.domain) routes_.resize(wanted.domain + 1);
    std::vector<Route>& routes = routes_[wanted.domain];
    if (routes.size() <= wanted.id) routes.resize(wanted.id + 1);
    routes[wanted.id].wanted_by |= member;
    routes[wanted.id].is_required |= wanted.is_required;
  }
}

void Dispatcher::begin(CUpti_SubscriberHandle subscriber,
                       const std::function<void(CUptiResult)>& on_refusal) {
  subscriber_ = subscriber;
  follow_listeners(on_refusal);
}

void Dispatcher::tick() {
  follow_listeners([](CUptiResult) {});
}

void Dispatcher::follow_listeners(const std::function<void(CUptiResult)>& on_refusal) {
  Members now = 0;
  for (size_t index = 0; index < instruments_.size(); ++index) {
    if (instruments_[index]->is_listening()) now |= Members{1} << index;
  }
  const Members before = listening_.exchange(now);
  if (now == before) return;
  for (size_t domain = 0; domain < routes_.size(); ++domain) {
    for (CUpti_CallbackId id = 0; id < routes_[domain].size(); ++id) {
      const Route& route = routes_[domain][id];
      const bool is_on = (route.wanted_by & now) != 0;
      if (is_on == ((route.wanted_by & before) != 0)) continue;
      const CUptiResult result = cupti_.enable_callback(
          is_on ? 1 : 0, subscriber_, static_cast<CUpti_CallbackDomain>(domain), id);
      if (result != CUPTI_SUCCESS && route.is_required) on_refusal(result);
    }
  }
}

Dispatcher::Members Dispatcher::who_wants(Callback callback) const {
  const auto [domain, id] = callback;
  return domain < routes_.size() && id < routes_[domain].size() ? routes_[domain][id].wanted_by : 0;
}

// Each is guarded apart, so that one that fails takes no callback from the others.
template <typename Visit>
void Dispatcher::for_each(Members members, Visit visit) const {
  for (; members != 0; members &= members - 1) {
    guarded_lightly([&] { visit(*instruments_[std::countr_zero(members)]); });
  }
}

void Dispatcher::on_callback(Callback callback, const void* data) const {
  for_each(who_wants(callback) & listening_,
           [&](Instrument& instrument) { instrument.on_callback(callback, data); });
}

void Dispatcher::on_failure_recorded(Callback call) const {
  for_each(who_wants(call), [](Instrument& instrument) { instrument.on_failure_recorded(); });
}

void Dispatcher::stop() const {
  for (Instrument* instrument : instruments_) guarded_lightly([&] { instrument->stop(); });
}

}  // namespace kernwire::probe
