#pragma once

#include <cstdint>
#include <string>

namespace kernwire {

// A line on stderr, if that is a terminal and the work takes a while. It is wiped at the end.
class ProgressBar {
 public:
  // A total of 0 is unknown.
  ProgressBar(std::string verb, uint64_t total_bytes);
  ProgressBar(const ProgressBar&) = delete;
  ~ProgressBar() { wipe(); }

  void show(uint64_t done_bytes);
  // For work that is not counted in bytes.
  void show_share(double done);
  // Makes way for a message.
  void wipe();

 private:
  bool is_due();
  std::string bar(uint64_t percent) const;
  void draw(const std::string& line);

  std::string verb_;
  uint64_t total_bytes_;
  bool is_terminal_;
  int64_t next_drawing_;
  size_t drawn_width_ = 0;
};

}  // namespace kernwire
