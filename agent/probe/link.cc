#include "agent/probe/link.h"

#include <pthread.h>

#include <cstdlib>

#include "agent/probe/system.h"

namespace kernwire::probe {
namespace {

pthread_mutex_t connect_mutex = PTHREAD_MUTEX_INITIALIZER;
std::atomic<bool> connect_tried = false;
bool hooks_installed = false;  // these survive a fork

void on_program_exit(int status, void*) {
  const Link* link = Link::existing();
  if (link == nullptr) return;
  link->header().exit_status = kExited | (status & 0xFF);
  link->header().clock_step = system_clock_lead() - link->header().system_clock_lead;
}

// The result has no base if there is no agent, or if this process can't be recorded.
Region join(AgentSocket& socket) {
  const int memory = socket.register_process();
  if (memory < 0) return {};
  std::string fault;
  const Region region = ChunkMap::map_first_segment(memory, fault);
  close(memory);
  if (region.base == nullptr) socket.give_up(fault);
  return region;
}

}  // namespace

std::atomic<Link*> Link::instance_ = nullptr;

Link::Link(const AgentSocket& socket, const Region& region)
    : socket_(socket),
      chunks_(region),
      captures_profiler_api_(header().capture_profiler_api != 0),
      capture_names_(listed_names(header().capture_nvtx.data())),
      control_(*this, kControlWriter) {}

Link* Link::connect() {
  if (connect_tried.load()) return existing();
  const Uncancellable while_connecting;
  const SignalsBlocked meanwhile(handled_signals());
  pthread_mutex_lock(&connect_mutex);
  const std::unique_ptr<pthread_mutex_t, int (*)(pthread_mutex_t*)> unlock(&connect_mutex,
                                                                           pthread_mutex_unlock);
  if (connect_tried.load()) return existing();
  if (!hooks_installed) {
    hooks_installed = true;
    pthread_atfork(nullptr, nullptr, forget_in_child);
    on_exit(on_program_exit, nullptr);
  }
  AgentSocket socket;
  if (const Region region = join(socket); region.base != nullptr) {
    // By our own reading, since a process may have a monotonic clock of its own.
    steady_clock_origin = system_clock_origin() - region.header().system_clock_lead;
    socket.close_if_descriptors_are_scarce();
    try {
      instance_.store(new Link(socket, region), std::memory_order_release);
    } catch (const std::bad_alloc&) {
      region.header().lacked_memory = 1;
    }
  } else {
    socket.close_if_ours();
  }
  connect_tried = true;
  return existing();
}

void Link::forget_in_child() {
  connect_mutex = PTHREAD_MUTEX_INITIALIZER;
  connect_tried = false;
  Link* link = instance_.exchange(nullptr);
  if (link == nullptr) return;
  link->agent_gone_ = true;
  link->socket_.close_if_ours();
  link->chunks_.disown();
}

bool Link::agent_gone() {
  const Uncancellable while_polling;
  if (!agent_gone_.load(std::memory_order_relaxed) && socket_.agent_gone()) agent_gone_ = true;
  return agent_gone_.load(std::memory_order_relaxed);
}

Link::Claim Link::claim_chunk() {
  Header& shared = header();
  if (shared.free_chunks.load(std::memory_order_relaxed) <= 0 || agent_gone()) return {};
  // The lowest free chunk, so that memory is mapped and touched only while the agent lags.
  for (uint32_t index = 0; index < chunks_.chunk_count(); ++index) {
    if (!chunks_.reach(index)) return {.obstacle = kNoAddressSpace};
    std::atomic<uint32_t>& state = chunks_.chunk(index).state;
    uint32_t expected = kFree;
    if (state.load(std::memory_order_relaxed) != kFree ||
        !state.compare_exchange_strong(expected, kClaimed)) {
      continue;
    }
    shared.free_chunks.fetch_sub(1);
    uint32_t touched = shared.chunks_touched.load();
    while (touched <= index && !shared.chunks_touched.compare_exchange_weak(touched, index + 1)) {
    }
    return {&chunks_.chunk(index), chunks_.data(index)};
  }
  return {};
}

void Link::count_loss(LossCause cause, uint64_t records) const {
  header().lost[cause].fetch_add(records, std::memory_order_relaxed);
}

void Link::report(Status status, int64_t value, std::string_view text) {
  write_control(
      text, [&](NameId id) { return StatusRecord{.status = status, .text = id, .value = value}; });
}

void Link::enter_capture(int64_t time) {
  ++capture_depth_;
  write_control({}, [&](NameId) { return CaptureRecord{.entered = 1, .time = time}; });
}

void Link::leave_capture(int64_t time) {
  --capture_depth_;
  write_control({}, [&](NameId) { return CaptureRecord{.entered = 0, .time = time}; });
}

bool Link::wants_records() const {
  const bool has_capture = captures_profiler_api_ || !capture_names_.empty();
  return header().recording.load() != 0 && (!has_capture || capture_depth_.load() > 0);
}

}  // namespace kernwire::probe
