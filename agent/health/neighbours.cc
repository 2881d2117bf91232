#include "agent/health/neighbours.h"

#include <fmt/format.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "agent/host/process_tree.h"
#include "common/crypto/sha256.h"
#include "common/text/text.h"

namespace kernwire::agent {
namespace {

constexpr ino_t kFirstPidNamespace = 0xEFFFFFFC;  // PROC_PID_INIT_INO
constexpr int kDeepestTree = 256;

// The socket, and the error with which bind or connect ended.
std::pair<UniqueFd, int> use_name(const std::string& name, decltype(connect) operation) {
  UniqueFd fd(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  sockaddr_un address{.sun_family = AF_UNIX, .sun_path = {}};
  name.copy(address.sun_path + 1, sizeof address.sun_path - 1);
  const int error =
      operation(fd.get(), reinterpret_cast<sockaddr*>(&address), sizeof address) == 0 ? 0 : errno;
  return {std::move(fd), error};
}

// Under MPS, the server process holds the context of all its clients, including ours.
bool is_mps_server(pid_t pid) {
  return read_file(fmt::format("/proc/{}/comm", pid)).value_or("").starts_with("nvidia-cuda-mps");
}

// Another user's process may be hidden from /proc.
bool exists(pid_t pid) {
  return pid > 0 && (kill(pid, 0) == 0 || errno == EPERM);
}

}  // namespace

bool has_host_pids() {
  struct stat space{};
  return stat("/proc/self/ns/pid", &space) == 0 && space.st_ino == kFirstPidNamespace;
}

Neighbours::Neighbours(const std::string& job, bool has_host_pids) : has_host_pids_(has_host_pids) {
  if (job.empty()) return;
  prefix_ = fmt::format("kernwire-{}-{}-", getuid(), hex(Sha256().add(job).finish()).substr(0, 32));
  presence_ = claim(std::to_string(getpid()));
}

std::optional<UniqueFd> Neighbours::claim(const std::string& uuid) const {
  if (prefix_.empty()) return UniqueFd();
  auto [fd, error] = use_name(prefix_ + uuid, bind);
  // Where such sockets are forbidden, doubled readings are better than none.
  if (error == EADDRINUSE) return std::nullopt;
  return std::move(fd);
}

// An agent adopts its program's orphans, so it is an ancestor of them all.
bool Neighbours::is_of_the_job(pid_t pid) const {
  for (int depth = 0; pid > 0 && depth < kDeepestTree; pid = parent_of(pid), ++depth) {
    if (pid == getpid()) return true;
    if (!prefix_.empty() && use_name(prefix_ + std::to_string(pid), connect).second == 0)
      return true;
  }
  return false;
}

std::optional<int64_t> Neighbours::count_strangers(const std::vector<pid_t>& pids, int64_t known,
                                                   bool knows_all) const {
  if (has_host_pids_) {
    return std::ranges::count_if(pids, [this](pid_t pid) {
      return !is_of_the_job(pid) && !is_mps_server(pid) && exists(pid);
    });
  }
  // In a container, these pids may be the host's or our namespace's, so only their count can be
  // trusted.
  const int64_t ours =
      std::ranges::count_if(pids, [this](pid_t pid) { return is_of_the_job(pid); });
  const int64_t others = std::ssize(pids) - std::max(ours, known);
  if (others <= 0) return 0;
  return knows_all && prefix_.empty() ? std::optional(others) : std::nullopt;
}

}  // namespace kernwire::agent
