#include "cli/top/screen.h"

#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <string>

namespace kernwire::cli {
namespace {

// The alternate screen, with no cursor and no wrapping.
constexpr std::string_view kEnter = "\033[?1049h\033[?25l\033[?7l";
constexpr std::string_view kLeave = "\033[?7h\033[?25h\033[?1049l";

// A terminal that has gone ends us by SIGHUP.
void send(std::string_view text) {
  std::fwrite(text.data(), 1, text.size(), stdout);
  std::fflush(stdout);
}

}  // namespace

Screen::Screen() {
  has_keys_ = tcgetpgrp(STDIN_FILENO) == getpgrp() && tcgetattr(STDIN_FILENO, &before_) == 0;
  termios raw = before_;
  raw.c_lflag &= ~(ICANON | ECHO);
  raw.c_cc[VMIN] = 1;
  if (has_keys_) tcsetattr(STDIN_FILENO, TCSANOW, &raw);
  send(kEnter);
}

Screen::~Screen() {
  send(kLeave);
  if (has_keys_) tcsetattr(STDIN_FILENO, TCSANOW, &before_);
}

size_t Screen::height() const {
  winsize size{};
  return ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row > 0 ? size.ws_row : 24;
}

void Screen::show(std::string_view lines) const {
  std::string text;
  for (size_t row = 1, last = height(); row <= last; ++row) {
    const size_t end = std::min(lines.find('\n'), lines.size());
    text += "\033[" + std::to_string(row) + "H\033[K";
    text += lines.substr(0, end);
    lines.remove_prefix(std::min(end + 1, lines.size()));
  }
  send(text);
}

bool Screen::wants_to_quit(int timeout_ms) const {
  pollfd keys{has_keys_ ? STDIN_FILENO : -1, POLLIN, 0};
  if (poll(&keys, 1, timeout_ms) <= 0) return false;
  char key = 0;
  return read(STDIN_FILENO, &key, 1) <= 0 || key == 'q' || key == 'Q';
}

}  // namespace kernwire::cli
