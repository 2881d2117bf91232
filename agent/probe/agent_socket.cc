#include "agent/probe/agent_socket.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/auxv.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <cerrno>
#include <climits>
#include <cstdlib>
#include <cstring>

#include "agent/probe/last_word.h"
#include "agent/probe/poll.h"
#include "agent/probe/reported_variables.h"
#include "agent/probe/system.h"

namespace kernwire::probe {
namespace {

constexpr int kRegisterSeconds = 15;
constexpr int kKernelSeconds = 15;
constexpr int kCuptiSeconds = 60;  // the agent may have several libraries to try, over NFS

void add_field(std::string& message, const char* key, std::string_view value) {
  if (message.size() + std::strlen(key) + value.size() + 2 > kMaxRequestBytes) return;
  message.append(key).append("=").append(value).push_back('\0');
}

void add_arguments(std::string& message) {
  std::string words(8192, '\0');
  const int fd = open("/proc/self/cmdline", O_RDONLY | O_CLOEXEC);
  if (fd < 0) return;
  const ssize_t size = read(fd, words.data(), words.size() - 1);
  close(fd);
  for (ssize_t at = 0; at < size; at += static_cast<ssize_t>(std::strlen(&words[at])) + 1) {
    add_field(message, "argument", &words[at]);
  }
}

// Links are not resolved, since a virtual environment's Python is a link that points out of the
// environment.
std::string executable() {
  const auto* path = reinterpret_cast<const char*>(getauxval(AT_EXECFN));
  if (path == nullptr) return {};
  std::array<char, PATH_MAX> folder{};
  if (*path == '/' || getcwd(folder.data(), folder.size()) == nullptr) return path;
  return std::string(folder.data()) + "/" + path;
}

std::string describe_process(const char* request) {
  std::string message;
  add_field(message, "request", request);
  add_field(message, "cudart", loaded_library("libcudart.so"));
  add_field(message, "executable", executable());
  for (const char* name : kReportedVariables) {
    if (const char* value = std::getenv(name)) add_field(message, name, value);
  }
  add_arguments(message);
  return message;
}

// Kept from the registration, since the program may change its environment afterwards.
sockaddr_un address;

bool find_agent() {
  const char* path = secure_getenv(kSocketVariable);
  if (path == nullptr || std::strlen(path) >= sizeof address.sun_path) return false;
  address = {.sun_family = AF_UNIX};
  std::memcpy(address.sun_path, path, std::strlen(path));
  return true;
}

// Returns a socket that has the reply waiting, or -1.
int send_request(const std::string& message, int seconds) {
  int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
  if (fd >= 0 && fd <= STDERR_FILENO) {
    // The program closed a standard descriptor, and may write to it or reopen it later.
    const int low = fd;
    fd = fcntl(low, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    close(low);
  }
  if (fd < 0) return -1;
  const int64_t deadline = now_ns(CLOCK_MONOTONIC) + seconds * kSecond;
  bool is_connected = false;
  // EAGAIN: more processes are starting at once than the agent's queue holds.
  const auto has_tried = [&] {
    is_connected = connect(fd, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0;
    return is_connected || errno != EAGAIN;
  };
  if (poll_until(has_tried, seconds * kSecond) && is_connected &&
      send(fd, message.data(), message.size(), MSG_NOSIGNAL) > 0) {
    pollfd reply{fd, POLLIN, 0};
    while (now_ns(CLOCK_MONOTONIC) < deadline) {
      if (poll(&reply, 1, 100) > 0) return fd;
    }
  }
  close(fd);
  return -1;
}

int receive_descriptor(int socket) {
  char byte = 0;
  iovec data{&byte, 1};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
  msghdr message{};
  message.msg_iov = &data;
  message.msg_iovlen = 1;
  message.msg_control = control.data();
  message.msg_controllen = control.size();
  if (recvmsg(socket, &message, MSG_CMSG_CLOEXEC) <= 0) return -1;
  const cmsghdr* rights = CMSG_FIRSTHDR(&message);
  if (rights == nullptr || rights->cmsg_type != SCM_RIGHTS ||
      rights->cmsg_len != CMSG_LEN(sizeof(int))) {
    return -1;
  }
  int fd = -1;
  std::memcpy(&fd, CMSG_DATA(rights), sizeof fd);
  return fd;
}

}  // namespace

int AgentSocket::register_process() {
  if (!find_agent()) return -1;
  fd_ = send_request(describe_process("register"), kRegisterSeconds);
  if (fd_ < 0 && errno == EMFILE) leave_last_word("no file descriptor was left for the probe");
  struct stat status{};
  if (fd_ < 0 || fstat(fd_, &status) != 0) return -1;
  device_ = status.st_dev;
  inode_ = status.st_ino;
  const int memory = receive_descriptor(fd_);
  // The kernel drops a descriptor that we have no room for. An agent that sent none has hung up.
  if (memory < 0) give_up("it had no file descriptor to spare. Raise `ulimit -n`");
  return memory;
}

void AgentSocket::give_up(std::string_view why) const {
  send(fd_, why.data(), why.size(), MSG_NOSIGNAL);
}

void AgentSocket::close_if_descriptors_are_scarce() {
  constexpr rlim_t kPlenty = 256;
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) == 0 && limit.rlim_cur < kPlenty) close_if_ours();
}

bool AgentSocket::still_ours() const {
  struct stat status{};
  return fd_ >= 0 && fstat(fd_, &status) == 0 && status.st_dev == device_ &&
         status.st_ino == inode_;
}

bool AgentSocket::agent_gone() const {
  pollfd socket{fd_, 0, 0};
  return poll(&socket, 1, 0) > 0 && (socket.revents & POLLHUP) != 0 && still_ours();
}

void AgentSocket::close_if_ours() {
  if (still_ours()) close(fd_);
  fd_ = -1;
}

std::optional<std::string> ask_for_cupti() {
  std::string reply(PATH_MAX + 1, '\0');
  const int fd = send_request(describe_process("cupti"), kCuptiSeconds);
  if (fd < 0) return std::nullopt;
  const ssize_t size = recv(fd, reply.data(), reply.size(), 0);
  close(fd);
  return size > 1 ? reply.substr(1, size - 1) : "";
}

std::optional<KernelChoice> ask_about_kernel(std::string_view name) {
  std::string message;
  add_field(message, "request", "kernel");
  add_field(message, "kernel", name.substr(0, kMaxNameLength));
  const int fd = send_request(message, kKernelSeconds);
  if (fd < 0) return std::nullopt;
  KernelChoice choice = KernelChoice::kUnmatched;
  const ssize_t size = recv(fd, &choice, sizeof choice, 0);
  close(fd);
  return size == sizeof choice ? std::optional(choice) : std::nullopt;
}

}  // namespace kernwire::probe
