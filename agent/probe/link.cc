#include "agent/probe/link.h"

#include <pthread.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <cstdlib>

#include "agent/probe/system.h"

namespace kernwire::probe {
namespace {

pthread_mutex_t connect_mutex = PTHREAD_MUTEX_INITIALIZER;
std::atomic<bool> connect_tried = false;
bool hooks_installed = false;  // these survive a fork

// Takes over the descriptor. The result has no base if the memory is not what we expect.
Region map_region(int fd) {
  struct stat status{};
  void* base = MAP_FAILED;
  if (fstat(fd, &status) == 0 && static_cast<size_t>(status.st_size) >= sizeof(Header)) {
    base = mmap(nullptr, status.st_size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
  }
  close(fd);
  if (base == MAP_FAILED) return {};
  // A core dump would otherwise fill in every page.
  madvise(base, status.st_size, MADV_DONTDUMP);
  const auto& header = *static_cast<const Header*>(base);
  if (header.version == kLayoutVersion &&
      Region::size_for(header.chunk_count) == static_cast<size_t>(status.st_size)) {
    return {static_cast<char*>(base), header.chunk_count};
  }
  munmap(base, status.st_size);
  return {};
}

void record_exit_status(int status, void*) {
  if (const Link* link = Link::existing()) link->header().exit_status = kExited | (status & 0xFF);
}

}  // namespace

std::atomic<Link*> Link::instance_ = nullptr;

Link::Link(const AgentSocket& socket, const Region& region)
    : socket_(socket),
      region_(region),
      captures_profiler_api_(header().capture_profiler_api != 0),
      capture_names_(listed_names(header().capture_nvtx.data())),
      control_(*this, kControlWriter) {}

Link* Link::connect() {
  if (connect_tried.load()) return existing();
  const Uncancellable while_connecting;
  pthread_mutex_lock(&connect_mutex);
  const std::unique_ptr<pthread_mutex_t, int (*)(pthread_mutex_t*)> unlock(&connect_mutex,
                                                                           pthread_mutex_unlock);
  if (connect_tried.load()) return existing();
  if (!hooks_installed) {
    hooks_installed = true;
    pthread_atfork(nullptr, nullptr, forget_in_child);
    on_exit(record_exit_status, nullptr);
  }
  AgentSocket socket;
  const int memory = socket.register_process();
  const Region region = memory >= 0 ? map_region(memory) : Region{};
  if (region.base != nullptr) {
    instance_.store(new Link(socket, region), std::memory_order_release);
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
  // Replaced rather than unmapped: a fork from a signal handler returns into a half-made write.
  [[maybe_unused]] const void* replaced =
      mmap(link->region_.base, Region::size_for(link->region_.chunk_count), PROT_READ | PROT_WRITE,
           MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
}

bool Link::agent_gone() {
  const Uncancellable while_polling;
  if (!agent_gone_.load(std::memory_order_relaxed) && socket_.agent_gone()) agent_gone_ = true;
  return agent_gone_.load(std::memory_order_relaxed);
}

int64_t Link::claim_chunk() {
  Header& shared = header();
  if (shared.free_chunks.load(std::memory_order_relaxed) <= 0 || agent_gone()) return -1;
  // The lowest free chunk, so that memory is touched only while the agent lags.
  for (uint32_t index = 0; index < region_.chunk_count; ++index) {
    std::atomic<uint32_t>& state = region_.chunk(index).state;
    uint32_t expected = kFree;
    if (state.load(std::memory_order_relaxed) != kFree ||
        !state.compare_exchange_strong(expected, kClaimed)) {
      continue;
    }
    shared.free_chunks.fetch_sub(1);
    uint32_t touched = shared.chunks_touched.load();
    while (touched <= index && !shared.chunks_touched.compare_exchange_weak(touched, index + 1)) {
    }
    return index;
  }
  return -1;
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
