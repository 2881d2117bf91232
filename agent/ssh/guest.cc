#include "agent/ssh/guest.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include <csignal>
#include <thread>

#include "common/launch/foreground_agent.h"
#include "common/os/clock.h"
#include "common/os/ids.h"
#include "common/os/message_pipe.h"
#include "common/os/spawn.h"
#include "common/os/unix_socket.h"
#include "common/text/text.h"

namespace kernwire::agent {
namespace {

using namespace std::string_view_literals;

// Start-up files may print anything before it.
constexpr std::string_view kEnvironmentMark = "\0kernwire-environment\0"sv;
constexpr int64_t kLoginPatience = 30 * kSecond;

void tell_user(const std::string& message) {
  const std::string line = "kernwire: " + printable(message) + "\n";
  [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, line.data(), line.size());
}

// False once either descriptor has closed.
bool copy_some(int from, int to) {
  std::array<char, 65536> buffer{};
  const ssize_t got = TEMP_FAILURE_RETRY(read(from, buffer.data(), buffer.size()));
  try {
    if (got > 0) write_all(to, {buffer.data(), static_cast<size_t>(got)}, "the link");
    return got > 0;
  } catch (const Error&) {
    return false;
  }
}

std::string output_of_login_shell(const Environment& environment) {
  const std::string shell = environment.has("SHELL") ? environment.get("SHELL") : "/bin/sh";
  const std::string command =
      "exec " + shell_quote(installed_file("bin/kernwire-agent").native()) + " --print-environment";
  // Not a pipe, which a daemon that a start-up file leaves behind would hold open.
  const UniqueFd output(memfd_create("environment", MFD_CLOEXEC));
  const UniqueFd null = open_file("/dev/null", O_RDWR);
  Pipe input = make_pipe();
  SpawnOptions options{.argv = {shell, "-l", "-c", command},
                       .environment = environment,
                       .stdio = {input.read.get(), output.get(), null.get()},
                       .new_session = true};
  // These shells accept -l only as their sole argument.
  if (shell.ends_with("csh")) {
    options.argv.resize(2);
    write_all(input.write.get(), command + "\n", "the shell's input");
  }
  input.write.reset();
  const pid_t pid = spawn(options);
  for (const int64_t deadline = monotonic_ns() + kLoginPatience;
       waitpid(pid, nullptr, WNOHANG) == 0; usleep(2000)) {
    if (monotonic_ns() > deadline) kill(pid, SIGKILL);
  }
  return read_file("/proc/self/fd/" + std::to_string(output.get())).value_or("");
}

Environment login_environment(const Environment& environment) {
  std::string cause = "it ended, or took over 30 s, before it ran our command";
  try {
    const std::string output = output_of_login_shell(environment);
    if (const size_t mark = output.rfind(kEnvironmentMark); mark != std::string::npos) {
      const size_t begin = mark + kEnvironmentMark.size();
      return Environment(split(output.substr(begin, output.rfind('\0') + 1 - begin), '\0'));
    }
  } catch (const Error& error) {
    cause = error.what();
  }
  tell_user("the program gets ssh's own environment, and not your login shell's: " + cause + ".");
  return environment;
}

void complete_plan(internal::Plan& plan, int link, const Environment& environment) {
  if (!is_source_id(plan.source())) throw Error(ErrorCode::kInvalid, "the request is malformed.");
  const Environment inherited = login_environment(environment);
  for (const std::string& entry : inherited.entries()) plan.add_environment(entry);
  plan.mutable_collector()->set_link(link);
  plan.set_spool_root(default_spool_directory(environment) / "ssh");
  plan.set_detached(true);
  plan.set_assigned(true);
}

}  // namespace

int print_environment(const Environment& environment) {
  std::string text(kEnvironmentMark);
  for (const std::string& entry : environment.entries()) text += entry + '\0';
  write_all(STDOUT_FILENO, text, "the environment");
  return 0;
}

int serve_ssh(const Environment& environment) {
  // A socket, since unlike sshd's pipes the agent can shut it down while a thread waits on it.
  auto [ours, link] = make_socket_pair();
  std::thread([socket = ours.get()] {
    while (copy_some(STDIN_FILENO, socket)) {
    }
    _exit(0);
  }).detach();

  internal::Plan plan;
  if (!receive_message(link.get(), plan)) return 1;
  internal::LinkOpening opening;
  try {
    complete_plan(plan, link.get(), environment);
    opening.set_spool(fs::path(plan.spool_root()) / plan.source());
  } catch (const Error& error) {
    opening.set_failure(valid_utf8(error.what()));
  }
  send_message(link.get(), opening);
  std::optional<ForegroundAgent> agent;
  if (opening.failure().empty()) agent.emplace(plan, environment);
  link.reset();

  std::array<pollfd, 2> waiting = {
      {{ours.get(), POLLIN, 0}, {agent ? agent->socket() : -1, POLLIN, 0}}};
  while (poll(waiting.data(), waiting.size(), -1) >= 0 || errno == EINTR) {
    if (waiting[1].revents != 0) {
      const auto event = agent->next_event();
      if (!event) waiting[1].fd = -1;
      if (event && event->has_message()) tell_user(event->message());
    } else if (waiting[0].revents != 0 && !copy_some(ours.get(), STDOUT_FILENO)) {
      break;
    }
  }
  _exit(0);
}

}  // namespace kernwire::agent
