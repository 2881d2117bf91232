#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <string_view>

#include "agent/helper/jobs.h"

namespace kernwire::helper {
namespace {

constexpr size_t kMostKeptBytes = 256 << 20;
constexpr std::string_view kLimitNotice = "\nkernwire: output past 256 MiB is not kept\n";

// What does not fit on the disk is lost, and the program's write still succeeds.
void write_what_fits(int file, std::string_view data) {
  for (ssize_t written = 1; !data.empty() && written > 0;) {
    written = write(file, data.data(), data.size());
    data.remove_prefix(std::max<ssize_t>(written, 0));
  }
}

}  // namespace

int relay_output(const std::vector<int>& descriptors) {
  // We end when the program does, and no sooner.
  for (const int number : {SIGTERM, SIGINT, SIGHUP, SIGXFSZ}) std::signal(number, SIG_IGN);
  std::vector<pollfd> pipes;
  for (size_t i = 0; i + 1 < descriptors.size(); i += 2)
    pipes.push_back({descriptors[i], POLLIN, 0});
  std::vector<size_t> seen(pipes.size());
  std::array<char, 65536> buffer{};
  for (size_t open = pipes.size(); open > 0;) {
    poll(pipes.data(), pipes.size(), -1);
    for (size_t i = 0; i < pipes.size(); ++i) {
      if (pipes[i].revents == 0) continue;
      const ssize_t got = read(pipes[i].fd, buffer.data(), buffer.size());
      if (got <= 0) {
        pipes[i].fd = -1;
        --open;
      } else if (seen[i] <= kMostKeptBytes) {
        const int file = descriptors[2 * i + 1];
        write_what_fits(file, {buffer.data(), std::min<size_t>(got, kMostKeptBytes - seen[i])});
        seen[i] += got;
        if (seen[i] > kMostKeptBytes) write_what_fits(file, kLimitNotice);
      }
    }
  }
  return 0;
}

}  // namespace kernwire::helper
