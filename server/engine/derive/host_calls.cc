#include "server/engine/derive/host_calls.h"

#include "server/engine/derive/words.h"

namespace kernwire::engine::derive {
namespace {

// Most calls are too short to explain a gap.
constexpr int64_t kLongCall = 50 * kMicrosecond;

}  // namespace

int64_t blocking_rule(const Launch& launch, const Work& work, bool is_sampled) {
  if (work.is_kernel() || launch.end == kNone || !launch.longest->name->call.mentions_memory)
    return kNone;
  const bool is_memset = work.shape->kind == WorkKind::kMemset;
  const int64_t awaited = is_sampled ? kNone : is_memset ? work.end() : work.start;
  if (!work.shape->is_pageable && (awaited == kNone || launch.end < awaited)) return kNone;
  if (launch.longest->name->call.is_async)
    return work.shape->is_pageable ? words::kMemcpyAsync : kNone;
  if (is_memset) return words::kMemsetSync;
  return work.shape->involves_host ? words::kMemcpySync : kNone;
}

HostCalls::HostCalls(const Slice::Rows<Call>& calls, const Launches& launches, bool is_sampled) {
  Nesting synchronisations;
  for (const Call* call : calls) {
    if (call->end() == kNone) continue;
    const CallKind kind = call->name->call;
    if (call->duration >= kLongCall && call->thread != kNone) {
      std::vector<LongCall>& own = long_calls_[call->thread];
      if (own.empty() || own.back().call->start != call->start)
        own.push_back({call, std::max(call->end(), own.empty() ? kNone : own.back().reach)});
    }
    if (kind.synchronises && synchronisations.is_outermost(*call))
      waits_.push_back({call->start, call->end(), call, call->thread, words::kApiSync});
    if (kind.frees_and_waits && call->duration >= kLongCall)
      waits_.push_back({call->start, call->end(), call, call->thread, kNone});
    const Launch* launch = kind.launches_kernels ? nullptr : launches.find(call->correlation);
    if (launch != nullptr && launch->first == call) add_transfer(*launch, launches, is_sampled);
  }
  std::ranges::stable_sort(waits_, {},
                           [](const Wait& wait) { return std::pair(wait.start, -wait.end); });
  for (const Wait& wait : waits_) {
    if (outer_waits_.empty() || wait.end > outer_waits_.back().end) outer_waits_.push_back(wait);
  }
}

void HostCalls::add_transfer(const Launch& launch, const Launches& launches, bool is_sampled) {
  Wait wait = {launch.start, launch.end, launch.longest, launch.thread, kNone};
  for (const Work* work : launches.work_of(launch)) {
    const int64_t rule = blocking_rule(launch, *work, is_sampled);
    if (rule == kNone) continue;
    wait.rule = rule;
    wait.bytes = sum_of(wait.bytes, work->bytes);
    wait.work_ns = sum_of(wait.work_ns, work->duration);
    wait.is_pageable = wait.is_pageable || work->shape->is_pageable;
  }
  if (wait.rule != kNone) waits_.push_back(wait);
}

const Wait* HostCalls::wait_by(int64_t time) const {
  const auto next = std::ranges::upper_bound(outer_waits_, time, {}, &Wait::start);
  return next == outer_waits_.begin() ? nullptr : &*std::prev(next);
}

const Call* HostCalls::call_during(int64_t thread, Interval time) const {
  const auto found = long_calls_.find(thread);
  if (found == long_calls_.end()) return nullptr;
  const std::vector<LongCall>& calls = found->second;
  const int64_t middle = (time.from + time.to) / 2;
  auto next =
      std::ranges::upper_bound(calls, middle, {}, [](const LongCall& c) { return c.call->start; });
  for (; next != calls.begin() && std::prev(next)->reach >= middle; --next) {
    const Call* call = std::prev(next)->call;
    if (call->end() < middle) continue;
    const int64_t shared = std::min(call->end(), time.to) - std::max(call->start, time.from);
    return 2 * shared >= time.to - time.from ? call : nullptr;
  }
  return nullptr;
}

const HostCalls& host_calls_of(Slice& slice, int64_t process) {
  return slice.once(process, 0, [&] {
    return HostCalls(calls_of(slice, process), launches_of(slice, process),
                     slice.process(process).is_sampled);
  });
}

const HostCalls& host_calls_during(Slice& slice, int64_t process, Interval time) {
  return slice.once(process, static_cast<int64_t>(mix(mix(0, time.from), time.to)), [&] {
    const Slice::Rows<Call> calls = slice.touching<Call>(process, Spans(time));
    std::vector<int64_t> correlations;
    for (const Call* call : calls) {
      if (call->name->call.mentions_memory) correlations.push_back(call->correlation);
    }
    return HostCalls(calls, Launches(slice, process, Spans({}, std::move(correlations))),
                     slice.process(process).is_sampled);
  });
}

}  // namespace kernwire::engine::derive
