#pragma once

#include <termios.h>

#include <string_view>

namespace kernwire::cli {

// Takes over the terminal on stdout, and puts it back as it was. Keys come unechoed, one by one.
class Screen {
 public:
  Screen();
  Screen(const Screen&) = delete;
  ~Screen();

  size_t height() const;
  // What does not fit is cut off.
  void show(std::string_view lines) const;
  // Whether q was pressed, waiting this long for a key.
  bool wants_to_quit(int timeout_ms) const;

 private:
  termios before_{};
  bool has_keys_ = false;
};

}  // namespace kernwire::cli
