#include "agent/probe/tracer.h"

#include <pthread.h>

#include <cstdlib>

#include "agent/probe/activity_copier.h"
#include "agent/probe/buffer_pool.h"
#include "agent/probe/cupti_hooks.h"
#include "agent/probe/driver.h"
#include "agent/probe/flusher.h"
#include "agent/probe/instruments/dispatcher.h"
#include "agent/probe/last_word.h"
#include "agent/probe/poll.h"
#include "agent/probe/trace_level.h"

namespace kernwire::probe {
namespace {

// Newer than 12.1's headers. Older libraries refuse them, which is harmless.
constexpr auto kStateDomain = static_cast<CUpti_CallbackDomain>(6);
constexpr CUpti_CallbackId kFatalError = 1;
struct StateNotification {
  CUptiResult result;
  const char* message;
};

constexpr int64_t kTracingPatience = 5 * kSecond;

// Never destroyed, and CUPTI is never finalised: both crash programs at exit. The tracer is also
// the first instrument, so that it hears when the driver has started and when CUPTI has died.
class Tracer final : public Tracing, private Instrument {
 public:
  Tracer(Link& link, const CuptiApi& cupti, std::string cupti_path);

  void begin();
  std::optional<uint32_t> stream_id(CUstream stream) const;
  void flush_at_exit();

  BufferPool& pool() { return pool_; }
  const Dispatcher& dispatcher() const { return dispatcher_; }
  void on_buffer(CUcontext context, uint32_t stream, uint8_t* buffer, size_t valid_bytes);

  void start_for_capture_range() override;
  void flush_finished_work() override { flusher_.flush_finished_work(); }
  void hand_over_kernels() override;
  void take_back_kernels() override;
  bool traces_kernels() const override { return traces_kernels_; }
  void give_calls_stacks(const RecentStacks& stacks) override { copier_.give_calls_stacks(stacks); }

 private:
  std::vector<WantedCallback> callbacks() const override;
  void on_callback(Callback callback, const void* data) override;

  bool succeeded(CUptiResult result, std::string_view call);
  void start_tracing();
  void start_if_wanted();
  void enable_kinds();
  void report_clock();
  void on_tick();

  Link& link_;
  const CuptiApi cupti_;
  const std::string cupti_path_;
  BufferPool pool_;
  Dispatcher dispatcher_;
  ActivityCopier copier_;
  Flusher flusher_;
  std::vector<std::unique_ptr<Instrument>> instruments_;
  std::atomic<bool> subscribed_ = false;
  std::atomic<bool> driver_is_ready_ = false;
  std::atomic<bool> tracing_ = false;
  std::atomic<bool> traces_kernels_ = true;
  std::atomic<bool> clock_reported_ = false;
};

// Null in a forked child, where CUPTI has no worker thread and a flush would hang.
std::atomic<Tracer*> tracer = nullptr;
std::atomic<bool> injected = false;

template <typename Work>
void with_tracer(Work work) {
  if (Tracer* active = tracer.load(std::memory_order_acquire)) guarded([&] { work(*active); });
}

void CUPTIAPI request_buffer(uint8_t** buffer, size_t* size, size_t* max_records) {
  *buffer = nullptr;
  *size = BufferPool::kBufferBytes;
  *max_records = 0;
  with_tracer([&](Tracer& active) { *buffer = active.pool().lend(); });
  if (*buffer == nullptr) *buffer = static_cast<uint8_t*>(std::calloc(1, *size));
}

void CUPTIAPI complete_buffer(CUcontext context, uint32_t stream, uint8_t* buffer, size_t,
                              size_t valid_bytes) {
  with_tracer([&](Tracer& active) { active.on_buffer(context, stream, buffer, valid_bytes); });
}

void CUPTIAPI callback(void*, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data) {
  with_tracer([&](Tracer& active) { active.dispatcher().on_callback({domain, id}, data); });
}

Tracer::Tracer(Link& link, const CuptiApi& cupti, std::string cupti_path)
    : link_(link),
      cupti_(cupti),
      cupti_path_(std::move(cupti_path)),
      dispatcher_(cupti_),
      copier_(link, cupti_, dispatcher_),
      flusher_(link, cupti_, pool_, copier_, [this] { on_tick(); }) {
  instruments_ = make_instruments({link_, cupti_, cupti_path_, *this});
  dispatcher_.add(*this);
  for (const auto& instrument : instruments_) dispatcher_.add(*instrument);
}

bool Tracer::succeeded(CUptiResult result, std::string_view call) {
  if (result == CUPTI_SUCCESS) return true;
  link_.report(Status::kCuptiCallFailed, result,
               std::string(call) + " returned " + cupti_.result_name(result));
  return false;
}

void Tracer::hand_over_kernels() {
  traces_kernels_ = false;
  flusher_.watch_for_takeover(false);
}

void Tracer::take_back_kernels() {
  traces_kernels_ = true;
  start_tracing();
  // Trying the profiler API can have switched any kind off.
  enable_kinds();
  flusher_.watch_for_takeover(true);
}

void Tracer::flush_at_exit() {
  dispatcher_.stop();
  flusher_.finish();
}

void Tracer::begin() {
  if (!flusher_.start()) return link_.report(Status::kNoThread, address_space_is_limited() ? 1 : 0);
  CUpti_SubscriberHandle subscriber = nullptr;
  // First, because it is what tells us that another profiler has CUPTI.
  if (!succeeded(cupti_.subscribe(&subscriber, callback, nullptr), "cuptiSubscribe")) return;
  succeeded(cupti_.set_thread_id_type(CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM),
            "cuptiSetThreadIdType");
  // Otherwise CUPTI clears each buffer on the launching thread. A refusal costs only time.
  uint8_t zeroed = 1;
  size_t size = sizeof zeroed;
  cupti_.set_attribute(CUPTI_ACTIVITY_ATTR_ZEROED_OUT_ACTIVITY_BUFFER, &size, &zeroed);
  if (!succeeded(cupti_.register_callbacks(request_buffer, complete_buffer),
                 "cuptiActivityRegisterCallbacks")) {
    return;
  }
  dispatcher_.begin(subscriber,
                    [this](CUptiResult result) { succeeded(result, "cuptiEnableCallback"); });
  subscribed_ = true;
  // We set this and then read `recording`. The agent does the reverse, so one of us sees the other.
  link_.header().is_dormant = 1;
  start_if_wanted();
  std::atexit([] { with_tracer([](Tracer& active) { active.flush_at_exit(); }); });
}

// CUPTI uses our clock, except under WSL. It may switch clocks while the driver starts.
void Tracer::report_clock() {
  uint64_t cupti_time = 0;
  if (cupti_.get_timestamp(&cupti_time) != CUPTI_SUCCESS) return;
  const int64_t offset = now_ns() - static_cast<int64_t>(cupti_time);
  if (std::abs(offset) > 3600 * kSecond) link_.report(Status::kCuptiClockOffset, offset);
}

void Tracer::enable_kinds() {
  const TraceLevel level = link_.header().trace_level;
  for (const CUpti_ActivityKind kind : kinds_traced_at(level, cupti_)) {
    if (kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL && !traces_kernels_) continue;
    succeeded(cupti_.enable(kind), "cuptiActivityEnable(" + std::to_string(kind) + ")");
  }
  if (level == kStandardTrace) switch_off_trivial_calls(cupti_);
  // This drops only the polls that find work unfinished. The agent drops the other polls.
  if (cupti_.enable_all_sync_records != nullptr) cupti_.enable_all_sync_records(0);
}

// Once on, tracing stays on: switching kinds off can deadlock, and spoils graph correlations.
void Tracer::start_tracing() {
  if (!subscribed_) return;
  if (tracing_.exchange(true)) {
    // Another thread is switching it on, and what this one launches next must be traced.
    poll_until([this] { return link_.header().is_dormant == 0; }, kTracingPatience);
    return;
  }
  enable_kinds();
  link_.report(Status::kTracing, now_ns());
  flusher_.tracing_began();
  link_.header().is_dormant = 0;
}

void Tracer::start_if_wanted() {
  if (link_.wants_records()) start_tracing();
}

void Tracer::start_for_capture_range() {
  if (link_.header().recording.load() != 0) start_tracing();
}

void Tracer::on_tick() {
  start_if_wanted();
  if (subscribed_) dispatcher_.tick();
}

std::optional<uint32_t> Tracer::stream_id(CUstream stream) const {
  uint32_t id = 0;
  if (!subscribed_ || cupti_.get_stream_id(nullptr, stream, 0, &id) != CUPTI_SUCCESS) return {};
  return id;
}

void Tracer::on_buffer(CUcontext context, uint32_t stream, uint8_t* buffer, size_t valid_bytes) {
  if (buffer == nullptr) return;
  if (!pool_.is_lent(buffer)) return flusher_.taken_over("CUPTI handed us another client's buffer");
  // Every thread reports the clock until one report has been written, so that no buffer is copied
  // before it.
  if (!clock_reported_) report_clock();
  clock_reported_ = true;
  copier_.copy_buffer(buffer, valid_bytes, flusher_.forcing());
  pool_.take_back(buffer);
  flusher_.count_dropped(context, stream);
}

std::vector<WantedCallback> Tracer::callbacks() const {
  return {{{CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_CU_INIT_FINISHED}, /*is_required=*/true},
          {{CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_CONTEXT_CREATED}, /*is_required=*/true},
          {{kStateDomain, kFatalError}}};
}

void Tracer::on_callback(Callback callback, const void* data) {
  if (callback.domain == CUPTI_CB_DOMAIN_RESOURCE) {
    // Our own thread has made no calls until now, and recording may have been started meanwhile.
    if (!driver_is_ready_.exchange(true)) start_if_wanted();
    flusher_.driver_is_ready();
  } else {
    // CUPTI has finalised itself, and must not be called again.
    flusher_.abandon();
    dispatcher_.stop();
    subscribed_ = false;
    link_.header().is_dormant = 0;
    const auto& fatal = *static_cast<const StateNotification*>(data);
    link_.report(Status::kCuptiFatal, fatal.result, fatal.message != nullptr ? fatal.message : "");
  }
}

void inject() {
  Link* link = Link::get();
  if (link == nullptr) return;
  link->report(Status::kCudaInitialised);
  // A second copy beside the program's own would fight it, or break its imports.
  std::string path = loaded_library("libcupti.so");
  if (path.empty()) {
    const std::optional<std::string> chosen = ask_for_cupti();
    if (!chosen)
      return link->report(Status::kCuptiUnloadable, 0, "the agent could not be asked for one");
    if (chosen->empty()) return;
    path = *chosen;
  }
  CuptiApi cupti{};
  if (const std::string fault = cupti.load(path); !fault.empty()) {
    return link->report(Status::kCuptiUnloadable, 0, fault);
  }
  uint32_t version = 0;
  cupti.get_version(&version);
  link->report(Status::kCuptiLoaded, version, path);
  if (version < kOldestCuptiVersion) {
    return link->report(Status::kCuptiUnloadable, 0, path + " is older than CUPTI 12.1");
  }
  find_driver();
  share_malloc_arenas_if_space_is_short();
  give_cupti_the_steady_clock(path);
  keep_signals_from_cupti_threads(path);
  watch_for_other_subscribers(cupti, version);
  pthread_atfork(nullptr, nullptr, [] { tracer = nullptr; });
  auto* created = new Tracer(*link, cupti, path);
  tracer = created;
  created->begin();
}

}  // namespace

void trace_for_capture_range() {
  with_tracer([](Tracer& active) { active.start_for_capture_range(); });
}

std::optional<uint32_t> stream_id(void* stream) {
  std::optional<uint32_t> id;
  with_tracer([&](Tracer& active) { id = active.stream_id(static_cast<CUstream>(stream)); });
  return id;
}

}  // namespace kernwire::probe

// The entry library calls this from InitializeInjection, as CUDA initialises.
extern "C" __attribute__((visibility("default"))) void KernwireStartTracing() {
  using namespace kernwire::probe;
  if (injected.exchange(true)) return;
  guarded([] {
    const SignalsBlocked meanwhile(handled_signals());
    try {
      inject();
    } catch (const std::bad_alloc&) {
      const Link* link = Link::existing();
      if (link == nullptr) return leave_last_word("no memory was left for the probe");
      link->header().lacked_memory = 1;
    }
  });
}
