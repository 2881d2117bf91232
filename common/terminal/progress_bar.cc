#include "common/terminal/progress_bar.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/os/clock.h"
#include "common/terminal/terminal.h"
#include "common/values/units.h"

namespace kernwire {
namespace {

constexpr int64_t kInterval = kSecond / 10;
constexpr uint64_t kBarWidth = 30;

}  // namespace

ProgressBar::ProgressBar(std::string verb, uint64_t total_bytes)
    : verb_(std::move(verb)),
      total_bytes_(total_bytes),
      is_terminal_(isatty(STDERR_FILENO) != 0),
      next_drawing_(monotonic_ns() + kInterval) {}

void ProgressBar::show(uint64_t done_bytes) {
  if (!is_due()) return;
  if (total_bytes_ == 0) return draw(verb_ + " " + format_size(static_cast<int64_t>(done_bytes)));
  draw(bar(std::min<uint64_t>(100, done_bytes * 100 / total_bytes_)) + " of " +
       format_size(static_cast<int64_t>(total_bytes_)));
}

void ProgressBar::show_share(double done) {
  if (is_due()) draw(bar(done >= 0 && done < 1 ? static_cast<uint64_t>(100 * done) : 100));
}

bool ProgressBar::is_due() {
  if (!is_terminal_ || monotonic_ns() < next_drawing_) return false;
  next_drawing_ = monotonic_ns() + kInterval;
  return true;
}

std::string ProgressBar::bar(uint64_t percent) const {
  return fmt::format("{} [{:<{}}] {:3}%", verb_, std::string(percent * kBarWidth / 100, '#'),
                     kBarWidth, percent);
}

void ProgressBar::draw(const std::string& line) {
  drawn_width_ = std::max(drawn_width_, line.size());
  print_raw_message(fmt::format("\r{:<{}}", line, drawn_width_));
}

void ProgressBar::wipe() {
  if (drawn_width_ > 0)
    print_raw_message("\r" + std::string(std::exchange(drawn_width_, 0), ' ') + "\r");
}

}  // namespace kernwire
