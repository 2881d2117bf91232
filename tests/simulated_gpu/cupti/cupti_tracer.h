// Turns what the simulated driver reports into CUPTI callbacks and activity records, and injects
// the faults that concern them.
#pragma once

#include <cupti.h>

#include <array>
#include <atomic>
#include <cstdint>

#include "tests/simulated_gpu/common/bridge.h"
#include "tests/simulated_gpu/cupti/buffers.h"
#include "tests/simulated_gpu/cupti/subscriber.h"

namespace simulated_gpu {

// Safe from any thread.
class CuptiTracer final : public Tracer {
 public:
  static CuptiTracer& instance();

  // Attaches to the simulated driver. Whatever needs a driver calls this first.
  CUptiResult connect();
  Driver& driver() const { return *driver_; }

  Buffers& buffers() { return buffers_; }
  Subscriber& subscriber() { return subscriber_; }

  CUptiResult enable_kind(CUpti_ActivityKind kind, bool on);
  CUptiResult enable_api(CUpti_CallbackDomain domain, uint32_t id, bool on);
  void disable_all_kinds();
  CUptiResult flush(bool forced);
  bool driver_is_ready() const { return driver_is_ready_; }

  std::atomic<CUpti_ActivityThreadIdType> thread_id_type = CUPTI_ACTIVITY_THREAD_ID_TYPE_DEFAULT;
  std::atomic<bool> records_unfinished_polls = true;

  void call_started(ApiCall& call) override;
  void call_finished(ApiCall& call) override;
  void call_replayed(const ApiCall& call) override;
  void device_found(uint32_t ordinal, const CUuuid& uuid) override;
  void resource_changed(CUpti_CallbackIdResource change, CUcontext context,
                        CUstream stream) override;
  void work_submitted(const Work& work) override;
  void event_recorded(const Origin& origin, uint32_t event) override;
  void waited(const Wait& wait) override;
  void memory_changed(const MemoryChange& change) override;

 private:
  using ApiSwitches = std::array<std::atomic<bool>, kCallbackIdLimit>;

  CuptiTracer() = default;

  template <typename Record>
  void emit(const Record& record, uint64_t finished_at = 0);
  ApiSwitches& api_switches(CUpti_CallbackDomain domain);
  bool records(const ApiCall& call);
  void notify(ApiCall& call, CUpti_ApiCallbackSite site);
  uint32_t thread_id() const;
  void emit_if_poll(const ApiCall& call);
  void emit_call(const ApiCall& call);
  void check_for_graph_leak(const Work& node);
  void emit_kernel(const Work& work, uint64_t launch, uint64_t finished_at);
  void inject_failures(uint64_t launch, uint64_t finished_at);

  Buffers buffers_;
  Subscriber subscriber_;
  std::atomic<Driver*> driver_ = nullptr;
  std::atomic<uint32_t> process_ = 0;
  std::atomic<bool> driver_is_ready_ = false;
  std::atomic<int> flushes_ = 0;
  std::atomic<uint64_t> launches_ = 0;
  std::array<std::atomic<bool>, 128> kinds_{};
  std::array<std::atomic<int>, 256> contexts_{};  // on each device
  ApiSwitches driver_apis_{};
  ApiSwitches runtime_apis_{};
};

}  // namespace simulated_gpu
