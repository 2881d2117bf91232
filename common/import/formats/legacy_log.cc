// Logs of the command-line profiler of CUDA 1.0 to 7.5: comments, a line of columns, then rows of
// `name=[ value ]` or of CSV. A file may be several logs joined.

#include <algorithm>
#include <cctype>

#include "common/import/formats/legacy_row.h"
#include "common/import/formats/nvidia_files.h"
#include "common/import/formats/text_lines.h"
#include "common/import/formats/text_table.h"
#include "common/schema/notes.h"
#include "common/text/letter_case.h"
#include "common/text/text.h"

namespace kernwire::readers {
namespace {

constexpr size_t kNone = std::string_view::npos;
constexpr size_t kMaxColumns = 4096;

std::optional<ColumnLine> log_columns(std::string_view line) {
  if (line.find("=[") != kNone) return std::nullopt;
  return ColumnLine::parse(line, {"gputime", "method"});
}

// A line such as "# CUDA_DEVICE 0 Tesla C2050".
struct Comment {
  std::string key;  // without CUDA, OPENCL or COMPUTE
  int64_t number = kNull;
  std::string_view rest;

  static std::optional<Comment> parse(std::string_view line) {
    line = without_padding(line);
    if (!line.starts_with('#')) return std::nullopt;
    // A row may begin with a spreadsheet's #N/A or #REF!.
    if (line.substr(0, line.find_first_of(" \t,;")).find_first_of("/!?") != kNone)
      return std::nullopt;
    line.remove_prefix(1);
    const auto take_word = [&line] {
      line = trim(line);
      const std::string_view word = line.substr(0, line.find_first_of(" \t"));
      line.remove_prefix(word.size());
      return word;
    };
    const std::string_view name = take_word();
    const int64_t number = parse_integer(take_word()).value_or(kNull);
    return Comment{name_key(name.substr(name.find('_') + 1)), std::max(number, kNull), trim(line)};
  }
};

// Returns whether the line ends with a whole field.
bool read_fields(std::string_view line, LegacyRow& row) {
  line = without_padding(line);
  for (size_t fields = 0; !line.empty() && fields < kMaxColumns; ++fields) {
    const size_t open = line.find("=[");
    if (open == kNone) return false;
    // A name may have brackets in it, so a value ends at the last one before the next field.
    const size_t close = line.substr(0, line.find("=[", open + 2)).rfind(']');
    if (close == kNone || close < open) return false;
    const std::string_view column = trim(line.substr(0, open));
    row.add(column.substr(column.find_last_of(" \t") + 1),
            trim(line.substr(open + 2, close - open - 2)));
    line.remove_prefix(close + 1);
  }
  return line.empty();
}

bool has_fields(std::string_view line) {
  return line.find("=[") != kNone && lower_case(line).find("method=[") != kNone;
}

bool names_a_column(std::string_view line) {
  const std::string key = name_key(line);
  return !key.starts_with("nvwarning") &&
         (key.find("putime") != kNone || key.starts_with("method"));
}

bool has_three_decimals(std::string_view number) {
  return number.size() > 4 && number.find_last_of(".,") == number.size() - 4;
}

LegacyRow row_of(const ColumnLine& columns, const Cells& cells) {
  LegacyRow row;
  for (size_t i = 0; i < cells.values.size() && i < columns.names.size(); ++i)
    row.add(columns.names[i], cells.values[i]);
  return row;
}

DecimalMark find_decimal_mark(Input& input) {
  DecimalMark mark;
  std::optional<ColumnLine> columns;
  TextLines::any_leading(input, [&](std::string_view line) {
    LegacyRow row;
    if (has_fields(line)) {
      read_fields(line, row);
    } else if (auto named = log_columns(line)) {
      columns = std::move(named);
      mark.observe_separator(columns->separator);
    } else if (columns && !Comment::parse(line)) {
      row = row_of(*columns, split_cells(line, columns->separator));
    }
    if (!row.text("method").empty() && !row.text("gputime").empty()) row.show_numbers(mark);
    return mark.has_seen_enough();
  });
  return mark;
}

class LegacyLogReader {
 public:
  LegacyLogReader(Input& input, SourceWriter& writer)
      : writer_(writer), mark_(find_decimal_mark(input)), lines_(input) {}

  void read() {
    // Some logs have the time of the launch, and logs that were joined may each begin at 0.
    writer_.allow_overlaps_on_streams();
    while (lines_.next()) {
      const std::string_view line = lines_.text();
      if (const auto comment = Comment::parse(line)) {
        add_comment(*comment);
      } else if (has_fields(line)) {
        in_field_form_ = true;
        add_fields();
      } else if (auto columns = log_columns(line)) {
        columns_ = std::move(columns);
        in_field_form_ = false;
        if (columns_->keys.size() > kMaxColumns) lines_.reject("there are more than 4,096 columns");
      } else if (columns_ && !name_key(line).starts_with("nvwarning")) {
        in_field_form_ ? lines_.pass_over() : add_cells(*columns_);
      } else if (!columns_ && has_version_ && names_a_column(line)) {
        lines_.reject("the line of columns lacks `method` or `gputime`");
      } else if (lines_.is_open_ended()) {
        lines_.pass_over();
      }
    }
    lines_.add_notes(writer_);
    mark_.add_note(writer_);
    if (!lacks_starts_) return;
    writer_.note(notes::kNoStartTimes,
                 "The log has durations but no start times. Totals are exact, but there is no "
                 "timeline, idle time or advice. Add gpustarttimestamp "
                 "to the profiler's configuration file to get one.");
  }

 private:
  void add_comment(const Comment& comment) {
    if (lines_.is_open_ended()) return lines_.reject("no rows follow");
    if (comment.key == "profilelogversion") has_version_ = true;
    if (comment.key == "device" && comment.number != kNull) {
      lane_.device = comment.number;
      v1::Device& device = writer_.describe_device(comment.number);
      if (!comment.rest.empty()) device.set_name(fact_text(comment.rest));
    } else if (comment.key == "context") {
      lane_.context = comment.number;
    }
  }

  void add_fields() {
    LegacyRow row;
    if (!read_fields(lines_.text(), row)) return lines_.reject("a field lacks its `]`");
    if (lines_.is_open_ended() && columns_) {
      for (const std::string& column : columns_->names) {
        std::string key = LegacyRow::key_of(column);
        if (!row.needs(key) || !row.text(key).empty()) continue;
        key.pop_back();  // one field holds every axis of a size
        if (row.text(key).empty()) return lines_.reject("the row lacks fields");
      }
    }
    add_row(std::move(row));
  }

  void add_cells(const ColumnLine& columns) {
    const Cells cells = split_cells(lines_.text(), columns.separator);
    const size_t given = std::min(cells.values.size(), columns.names.size());
    LegacyRow row = row_of(columns, cells);
    const bool has_number = std::ranges::any_of(
        cells.values, [](const std::string& cell) { return parse_decimal(cell).has_value(); });
    // Such as "Elapsed ms, 4200" from the program.
    const bool is_too_short =
        rows_ > 0 && always_cputime_ && given <= 2 && !row.is_copy() && !row.is_memset();
    if (!has_number || is_too_short) return lines_.pass_over();
    if (cells.values.size() > given && !cells.values.back().empty()) {
      return lines_.reject("the row has more cells than the log has columns");
    }
    if (lines_.is_open_ended() && (cells.open_quote || is_cut(row, columns, given))) {
      return lines_.reject("the row lacks cells");
    }
    writer_.set_format("legacy-csv");
    add_row(std::move(row));
  }

  // The profiler drops the cells at the end that do not apply, so a short row may be whole.
  bool is_cut(const LegacyRow& row, const ColumnLine& columns, size_t given) const {
    for (size_t i = given; i < columns.names.size(); ++i) {
      if (row.needs(LegacyRow::key_of(columns.names[i]))) return true;
    }
    const std::string& last = columns.keys[given - 1];
    return (last == "gputime" || last == "cputime" || last == "occupancy") && rows_ > 0 &&
           always_three_decimals_ && !row.text(last).empty() && !has_three_decimals(row.text(last));
  }

  void add_row(LegacyRow row) {
    if (row.text("method").empty() || row.text("gputime").empty()) {
      return lines_.reject("the row lacks its method or its gputime");
    }
    row.settle_numbers(mark_);
    try {
      if (!row.write(lane_, rows_ + 1, launches_, writer_)) lacks_starts_ = true;
    } catch (const BadCell& fault) {
      return lines_.reject(fault.what());
    }
    ++rows_;
    if (row.text("cputime").empty()) always_cputime_ = false;
    if (!row.is_copy() && !row.is_memset()) ++launches_;
    for (const char* key : {"gputime", "cputime"}) {
      if (!has_three_decimals(row.text(key))) always_three_decimals_ = false;
    }
  }

  SourceWriter& writer_;
  DecimalMark mark_;
  TextLines lines_;
  LaneKey lane_{writer_.process(0)};
  std::optional<ColumnLine> columns_;
  int64_t rows_ = 0;
  int64_t launches_ = 0;
  bool has_version_ = false;
  bool in_field_form_ = false;
  bool always_cputime_ = true;
  bool lacks_starts_ = false;
  bool always_three_decimals_ = true;
};

}  // namespace

bool is_legacy_log(Input& input) {
  return TextLines::any_leading(input, [](std::string_view line) {
    const auto comment = Comment::parse(line);
    return comment ? comment->key == "profilelogversion" : has_fields(line) || log_columns(line);
  });
}

void read_legacy_log(Input& input, SourceWriter& writer) {
  LegacyLogReader(input, writer).read();
}

}  // namespace kernwire::readers
