#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "common/import/formats/input.h"
#include "common/import/formats/source_writer.h"

namespace kernwire::readers {

// The lines of a text log, which end in LF, CRLF or CR.
class TextLines {
 public:
  static constexpr size_t kMaxLineBytes = 1 << 20;
  // How much of a program's own output may come before a log.
  static constexpr size_t kMaxLeadBytes = 16 << 20;

  // Whether any of the input's first lines passes the test. Consumes nothing.
  static bool any_leading(Input& input, const std::function<bool(std::string_view)>& test);

  explicit TextLines(Input& input) : input_(input) {}

  // Moves to the next line that has more than separators and spaces. False at the end.
  bool next();
  std::string_view text() const { return trim_line(line_); }
  // The file ends in this line, so it may have been cut.
  bool is_open_ended() const { return open_ended_; }

  // Skips a line among the rows that is not a row. Refuses the file if the line is not text.
  void pass_over();
  // Reports a fault in a row, and refuses the file. But if the file ends in this line, the fault is
  // taken for truncation, and this returns.
  void reject(const std::string& fault);
  // Says what was cut off or passed over.
  void add_notes(SourceWriter& writer) const;

 private:
  static std::string_view trim_line(std::string_view line);
  bool read_line();

  Input& input_;
  std::string line_;
  int64_t number_ = 0;
  bool open_ended_ = false;
  bool cut_ = false;
  int64_t passed_over_ = 0;
  int64_t first_passed_over_ = 0;
};

// Thrown for a cell that can't be read, and handed to TextLines::reject.
struct BadCell : std::runtime_error {
  BadCell(std::string_view column, std::string_view value, std::string_view wanted);
};

}  // namespace kernwire::readers
