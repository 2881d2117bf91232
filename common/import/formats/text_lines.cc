#include "common/import/formats/text_lines.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/schema/notes.h"
#include "common/text/text.h"
#include "common/values/units.h"

namespace kernwire::readers {
namespace {

constexpr size_t kShownBytes = 40;

size_t line_length(std::string_view text) {
  return std::ranges::find_if(text, [](char c) { return c == '\n' || c == '\r'; }) - text.begin();
}

}  // namespace

BadCell::BadCell(std::string_view column, std::string_view value, std::string_view wanted)
    : std::runtime_error(fmt::format("{} is '{}', which is not {}",
                                     printable(column.substr(0, kShownBytes)),
                                     printable(value.substr(0, kShownBytes)), wanted)) {}

// Files that were joined have byte-order marks in the middle, and DOS ends a file with Ctrl-Z.
std::string_view TextLines::trim_line(std::string_view line) {
  constexpr std::string_view kMark = "\xef\xbb\xbf";
  if (line.starts_with(kMark)) line.remove_prefix(kMark.size());
  if (line.ends_with('\x1a')) line.remove_suffix(1);
  return line;
}

bool TextLines::any_leading(Input& input, const std::function<bool(std::string_view)>& test) {
  size_t at = 0;
  for (size_t wanted = kMaxLineBytes; wanted <= kMaxLeadBytes; wanted *= 2) {
    const std::string_view head = input.peek(wanted).substr(0, wanted);
    while (at < head.size()) {
      const std::string_view line = head.substr(at, line_length(head.substr(at)));
      if (at + line.size() == wanted) break;
      const bool is_text = line.size() <= kMaxLineBytes && line.find('\0') == std::string::npos;
      if (is_text && test(trim_line(line))) return true;
      at += line.size() + 1;
    }
    if (head.size() < wanted) break;
  }
  return false;
}

bool TextLines::read_line() {
  line_.clear();
  if (input_.peek(1).empty()) return false;
  ++number_;
  for (std::string_view piece; !(piece = input_.peek(1)).empty();) {
    const size_t length = line_length(piece);
    if (line_.size() + length > kMaxLineBytes) {
      input_.refuse(fmt::format("line {} is longer than the limit of {}. Remove it.", number_,
                                format_size(kMaxLineBytes)));
    }
    line_ += piece.substr(0, length);
    input_.skip(length);
    if (length == piece.size()) continue;
    input_.skip(input_.peek(2).starts_with("\r\n") ? 2 : 1);
    return true;
  }
  open_ended_ = true;
  return true;
}

bool TextLines::next() {
  while (read_line()) {
    if (text().find_first_not_of(" \t,;|\"") != std::string_view::npos) return true;
  }
  return false;
}

void TextLines::pass_over() {
  if (open_ended_ || line_.find('\0') != std::string::npos) return reject("it is not text");
  if (passed_over_++ == 0) first_passed_over_ = number_;
}

void TextLines::reject(const std::string& fault) {
  cut_ = true;
  if (open_ended_) return;
  input_.refuse(fmt::format("at line {}, {}. Correct or remove that line.", number_, fault));
}

void TextLines::add_notes(SourceWriter& writer) const {
  if (cut_) writer.note_truncated(fmt::format("in line {}", number_));
  if (passed_over_ == 0) return;
  writer.note(notes::kLinesSkipped,
              fmt::format("Passed over {} among the rows, from line {} on. If that is not the "
                          "program's own output, the file may be damaged.",
                          counted(passed_over_, "line"), first_passed_over_));
}

}  // namespace kernwire::readers
