#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <string>
#include <string_view>

#include "agent/helper/jobs.h"

namespace kernwire::helper {
namespace {

constexpr size_t kMostKeptBytes = 256 << 20;
constexpr std::string_view kLimitNotice = "\nkernwire: output past 256 MiB is not kept\n";

constexpr size_t kMostHeldBytes = 8 << 20;
constexpr std::string_view kGapNotice =
    "\nkernwire: output was lost here, because the disk was full\n";
constexpr int kRetryMilliseconds = 50;
// Within the time that the agent waits for us.
constexpr int kLastRetries = 30;

// What does not fit on the disk waits in memory, and past that is lost. Either way the program's
// write succeeds.
class Stream {
 public:
  explicit Stream(int file) : file_(file) {}

  void add(std::string_view data) {
    if (seen_ > kMostKeptBytes) return;
    const size_t room = kMostKeptBytes - seen_;
    seen_ += data.size();
    if (held_.size() < kMostHeldBytes) {
      held_ += data.substr(0, room);
    } else if (!held_.ends_with(kGapNotice)) {
      held_ += kGapNotice;
      lost_any_ = true;
    }
    if (seen_ > kMostKeptBytes) held_ += kLimitNotice;
  }

  // False if something is still held.
  bool flush() {
    for (ssize_t written = 1; !held_.empty() && written > 0;) {
      written = write(file_, held_.data(), held_.size());
      held_.erase(0, std::max<ssize_t>(written, 0));
    }
    return held_.empty();
  }

  bool is_whole() const { return !lost_any_ && held_.empty(); }

 private:
  int file_;
  std::string held_;
  size_t seen_ = 0;
  bool lost_any_ = false;
};

bool flush_all(std::vector<Stream>& streams) {
  return std::ranges::count_if(streams, &Stream::flush) == std::ssize(streams);
}

}  // namespace

int relay_output(const std::vector<int>& descriptors) {
  // We end when the program does, and no sooner.
  for (const int number : {SIGTERM, SIGINT, SIGHUP, SIGXFSZ}) std::signal(number, SIG_IGN);
  std::vector<pollfd> pipes;
  std::vector<Stream> streams;
  for (size_t i = 0; i + 1 < descriptors.size(); i += 2) {
    pipes.push_back({descriptors[i], POLLIN, 0});
    streams.emplace_back(descriptors[i + 1]);
  }
  std::array<char, 65536> buffer{};
  for (size_t open = pipes.size(); open > 0;) {
    poll(pipes.data(), pipes.size(), flush_all(streams) ? -1 : kRetryMilliseconds);
    for (size_t i = 0; i < pipes.size(); ++i) {
      if (pipes[i].revents == 0) continue;
      const ssize_t got = read(pipes[i].fd, buffer.data(), buffer.size());
      if (got > 0) {
        streams[i].add({buffer.data(), static_cast<size_t>(got)});
      } else {
        pipes[i].fd = -1;
        --open;
      }
    }
  }
  for (int retry = 0; retry < kLastRetries && !flush_all(streams); ++retry)
    poll(nullptr, 0, kRetryMilliseconds);
  return std::ranges::all_of(streams, &Stream::is_whole) ? 0 : 1;
}

}  // namespace kernwire::helper
