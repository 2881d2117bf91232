#include "cli/ssh/remote_shell.h"

#include <fmt/format.h>
#include <poll.h>
#include <sys/mman.h>

#include "common/os/unix_socket.h"
#include "common/text/text.h"

namespace kernwire::cli {
namespace {

constexpr std::string_view kCue = "kernwire-says ";
constexpr size_t kMostNoiseBytes = 1 << 20;
constexpr int kSshFailure = 255;

}  // namespace

RemoteShell::RemoteShell(const std::string& destination, const std::string& script,
                         const Environment& environment, Options options)
    : destination_(destination), options_(options) {
  if (destination.empty() || destination.starts_with('-'))
    throw UsageError(
        "'" + destination +
        "' is not an ssh destination. Give HOST or USER@HOST, and put options in ~/.ssh/config.");
  block_write_signals();
  auto [ours, theirs] = make_socket_pair();
  if (options.outlives_us) held_errors_.reset(memfd_create("ssh", MFD_CLOEXEC));
  // The remote command is one word, so it means the same in any login shell. As a control master,
  // our ssh would carry the user's later connections, and end them when we end it. With
  // ControlMaster=no it still uses an existing master.
  SpawnOptions ssh{.argv = {"ssh", "-T", "-o", "RemoteCommand=none", "-o", "ControlMaster=no", "--",
                            destination, "sh"},
                   .environment = environment,
                   .stdio = {theirs.get(), theirs.get(), held_errors_.get()},
                   .close_other_fds = true};
  ssh.environment.unset("KERNWIRE_TOKEN");
  if (options.signals != nullptr) ssh.ignored_signals = {SIGINT, SIGHUP};
  try {
    pid_ = spawn(ssh);
  } catch (const SpawnError& error) {
    throw Error(ErrorCode::kPrecondition,
                error.what() + std::string(". Install the OpenSSH client."));
  }
  theirs.reset();
  socket_ = std::move(ours);
  // In braces, so that sh has read it all before it runs any, and leaves the rest of stdin alone.
  send(fmt::format("{{\nsay() {{ printf '\\n{}%s\\n' \"$*\"; }}\n{}\nexit\n}}\n", kCue, script));
}

RemoteShell::~RemoteShell() {
  if (pid_ == 0) return;
  kill(pid_, SIGTERM);
  socket_.reset();
  wait_for_exit(pid_);
}

void RemoteShell::fail() {
  socket_.reset();
  const int status = wait_for_exit(std::exchange(pid_, 0));
  const std::string said(
      trim(read_file("/proc/self/fd/" + std::to_string(held_errors_.get())).value_or("")));
  throw Error(
      ErrorCode::kUnavailable,
      fmt::format(
          "{0} {1} (status {2}){3}. Check that this works: ssh {4} sh -c true",
          status == kSshFailure ? "ssh failed to reach, or lost," : "the shell ended early on",
          destination_, status, said.empty() ? "" : ": " + said, shell_quote(destination_)));
}

void RemoteShell::wait_for(short event) {
  std::array<pollfd, 2> waiting = {
      {{socket_.get(), event, 0},
       {options_.signals != nullptr ? options_.signals->fd() : -1, POLLIN, 0}}};
  TEMP_FAILURE_RETRY(poll(waiting.data(), waiting.size(), -1));
  if (waiting[1].revents != 0) throw Error(ErrorCode::kCancelled, "interrupted.");
}

void RemoteShell::wait() {
  wait_for(POLLIN);
}

size_t RemoteShell::receive_some(char* data, size_t size) {
  wait();
  const ssize_t got = TEMP_FAILURE_RETRY(recv(socket_.get(), data, size, 0));
  if (got <= 0) fail();
  return got;
}

std::string RemoteShell::hear() {
  std::string line;
  for (size_t heard = 0; heard < kMostNoiseBytes; ++heard) {
    char next = 0;
    receive_some(&next, 1);
    if (next != '\n') {
      line += next;
    } else if (line.starts_with(kCue)) {
      return line.substr(kCue.size());
    } else {
      line.clear();
    }
  }
  throw Error(ErrorCode::kInvalid, "the shell on " + destination_ +
                                       " printed over 1 MiB of unexpected output. Make its "
                                       "start-up files print nothing when it is not interactive.");
}

void RemoteShell::send(std::string_view bytes) {
  while (!bytes.empty()) {
    wait_for(POLLOUT);
    const ssize_t sent =
        ::send(socket_.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
    if (sent < 0 && errno != EAGAIN && errno != EINTR) fail();
    bytes.remove_prefix(std::max<ssize_t>(sent, 0));
  }
}

void RemoteShell::receive(uint64_t bytes, const std::function<void(std::string_view)>& consume) {
  std::string buffer(128 << 10, '\0');
  while (bytes > 0) {
    const size_t got = receive_some(buffer.data(), std::min<uint64_t>(bytes, buffer.size()));
    consume(std::string_view(buffer).substr(0, got));
    bytes -= got;
  }
}

}  // namespace kernwire::cli
