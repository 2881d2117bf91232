#include "server/timeline/readers.h"

#include <poll.h>

#include <thread>

#include "common/os/error.h"
#include "common/os/message_pipe.h"
#include "server/query/engine_process.h"

namespace kernwire::timeline {
namespace {

constexpr int kPatienceMilliseconds = 120'000;

}  // namespace

class Readers::Process : public server::EngineProcess {
 public:
  Process() : EngineProcess({"--timeline"}) {}

  // Also true if the process has exited.
  bool has_answered(int timeout_ms) const {
    pollfd readable{socket(), POLLIN, 0};
    return poll(&readable, 1, timeout_ms) > 0;
  }
};

Readers::Readers() = default;
Readers::~Readers() = default;

void Readers::warm_up() {
  const int wanted = std::min(kMost, static_cast<int>(std::thread::hardware_concurrency()));
  const std::lock_guard lock(mutex_);
  std::erase_if(idle_, [](const auto& process) { return process->has_answered(0); });
  while (busy_ + std::ssize(idle_) < wanted) idle_.push_back(std::make_unique<Process>());
}

std::unique_ptr<Readers::Process> Readers::take() {
  std::unique_lock lock(mutex_);
  one_is_free_.wait(lock, [this] { return busy_ < kMost; });
  std::erase_if(idle_, [](const auto& process) { return process->has_answered(0); });
  if (idle_.empty()) idle_.push_back(std::make_unique<Process>());
  std::unique_ptr<Process> process = std::move(idle_.back());
  idle_.pop_back();
  ++busy_;
  return process;
}

void Readers::give_back(std::unique_ptr<Process> process) {
  const std::lock_guard lock(mutex_);
  if (process) idle_.push_back(std::move(process));
  --busy_;
  one_is_free_.notify_one();
}

std::string Readers::run(const internal::IndexJob& job) {
  internal::IndexReply reply;
  // Two tries, since an idle engine may exit just as it is taken.
  for (int attempt = 0; attempt < 2; ++attempt) {
    std::unique_ptr<Process> process = take();
    const bool has_reply = send_message(process->socket(), job) &&
                           process->has_answered(kPatienceMilliseconds) &&
                           receive_message(process->socket(), reply);
    if (!has_reply || !reply.error().empty()) process.reset();
    give_back(std::move(process));
    if (!has_reply) continue;
    if (reply.error().empty()) return std::move(*reply.mutable_index());
    throw Error(ErrorCode::kInternal, "the session's records can't be read: " + reply.error());
  }
  throw Error(
      ErrorCode::kExhausted,
      "the SQL engine stopped without an answer, perhaps because it ran out of memory. Try again.");
}

}  // namespace kernwire::timeline
