#include "agent/host/symbol_finder.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>

#include <csignal>

#include "common/os/clock.h"
#include "common/os/unix_socket.h"
#include "common/text/text.h"

namespace kernwire::agent {
namespace {

constexpr int64_t kPatienceSeconds = 20;
constexpr size_t kLongestAnswer = 16 << 20;
constexpr std::string_view kAnswer = "places";

// See find_symbols() in helper/jobs.h.
std::vector<SourcePlace> parse_places(std::string_view fields) {
  std::vector<SourcePlace> places;
  for (const std::string& field : split(fields, '\t')) {
    const std::string value = field.substr(field.find('=') + 1);
    if (field.starts_with("function=")) places.push_back({value});
    if (places.empty()) continue;
    if (field.starts_with("file=")) places.back().file = value;
    if (field.starts_with("line=")) places.back().line = parse_integer(value).value_or(0);
  }
  return places;
}

}  // namespace

void SymbolFinder::ask(const CodeAddress& code, OnAnswer on_answer) {
  waiting_.push_back(std::move(on_answer));
  if (!failure_.empty()) return;
  for (const std::string& field : {code.path, code.version}) {
    unsent_.append(field.substr(0, field.find('\0'))) += '\0';
  }
  unsent_ += fmt::format("{} {}\n", code.pid, code.address);
}

void SymbolFinder::start() {
  try {
    auto [ours, theirs] = make_socket_pair();
    const UniqueFd null = open_file("/dev/null", O_WRONLY);
    SpawnOptions options = inspector_.helper_job({"symbols"});
    // With this, libdw would ask servers for debug information.
    options.environment.unset("DEBUGINFOD_URLS");
    options.stdio = {theirs.get(), theirs.get(), null.get()};
    // A scheduler signals every process of a job, and we must still name its last stacks.
    options.ignored_signals = {SIGTERM, SIGINT, SIGHUP, SIGUSR1, SIGUSR2};
    pid_ = spawn(options);
    socket_ = std::move(ours);
  } catch (const Error& error) {
    failure_ = std::string("could not be started: ") + error.what();
  }
}

void SymbolFinder::exchange() {
  const ssize_t sent =
      send(socket_.get(), unsent_.data(), unsent_.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
  unsent_.erase(0, std::max<ssize_t>(0, sent));
  std::array<char, 64 << 10> buffer{};
  ssize_t got = 0;
  while (unread_.size() < kLongestAnswer &&
         (got = recv(socket_.get(), buffer.data(), buffer.size(), MSG_DONTWAIT)) > 0) {
    unread_.append(buffer.data(), got);
  }
  const bool has_ended = got == 0 || (got < 0 && errno != EAGAIN && errno != EINTR);
  const size_t whole = unread_.rfind('\n') + 1;
  // Whatever the program's environment preloads may print too.
  for (const std::string& line : split(std::string_view(unread_).substr(0, whole), '\n')) {
    if (!line.starts_with(kAnswer) || waiting_.empty()) continue;
    waiting_.front()(parse_places(std::string_view(line).substr(kAnswer.size())));
    waiting_.pop_front();
  }
  unread_.erase(0, whole);
  if (!has_ended && unread_.size() < kLongestAnswer) return;
  failure_ = "ended early. A library's debug information may be damaged";
  stop();
}

void SymbolFinder::tick() {
  if (waiting_.empty()) return;
  if (!socket_ && failure_.empty()) start();
  if (socket_) exchange();
  if (failure_.empty()) return;
  for (const OnAnswer& on_answer : std::exchange(waiting_, {})) on_answer({});
}

void SymbolFinder::finish() {
  const int64_t deadline = monotonic_ns() + kPatienceSeconds * kSecond;
  for (tick(); !waiting_.empty(); tick()) {
    pollfd readable{socket_.get(), POLLIN, 0};
    poll(&readable, 1, 10);
    if (monotonic_ns() < deadline) continue;
    failure_ = fmt::format(
        "had not finished {} s after the run. The libraries may be on a slow file system",
        kPatienceSeconds);
  }
  stop();
}

void SymbolFinder::stop() {
  // While its socket is open it has not been reaped, so the pid is still its own.
  pollfd closed{socket_.get(), 0, 0};
  if (socket_ && poll(&closed, 1, 0) == 0) kill(pid_, SIGKILL);
  socket_.reset();
  pid_ = 0;
}

}  // namespace kernwire::agent
