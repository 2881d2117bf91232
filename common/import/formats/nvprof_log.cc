// What `nvprof --print-gpu-trace --csv` prints: nvprof's messages, and a table for each process.

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "common/import/formats/decimal_mark.h"
#include "common/import/formats/nvidia_files.h"
#include "common/import/formats/text_lines.h"
#include "common/import/formats/text_table.h"
#include "common/os/clock.h"
#include "common/text/letter_case.h"
#include "common/text/text.h"

namespace kernwire::readers {
namespace {

using Units = std::map<std::string, int64_t>;

const Units kTimeUnits = {{"s", kSecond}, {"ms", 1'000'000}, {"us", 1000}, {"µs", 1000}, {"ns", 1}};
const Units kSizeUnits = {
    {"b", 1}, {"kb", 1 << 10}, {"mb", 1 << 20}, {"gb", 1 << 30}, {"tb", int64_t{1} << 40}};

std::optional<ColumnLine> trace_columns(std::string_view line) {
  return ColumnLine::parse(line, {"gridx", "start", "duration", "name"});
}

// A line such as "==123== Profiling result:", in which the pid may be missing.
struct Message {
  int64_t pid = kNull;
  std::string text;
  std::string key;

  static std::optional<Message> parse(std::string_view line) {
    line = without_padding(line);
    const size_t end = line.find("== ", 2);
    if (!line.starts_with("==") || end == std::string_view::npos) return std::nullopt;
    const std::string_view text = line.substr(end + 3);
    return Message{parse_integer(line.substr(2, end - 2)).value_or(kNull), std::string(text),
                   name_key(text)};
  }
};

// Takes the number off "name [12]" or "name (0)". kNull if there is none.
int64_t take_number(std::string_view& text, std::string_view open, char close) {
  const size_t at = text.rfind(open);
  if (at == std::string_view::npos || !text.ends_with(close)) return kNull;
  const auto number =
      parse_integer(text.substr(at + open.size(), text.size() - at - open.size() - 1));
  if (!number || *number < 0) return kNull;
  text = text.substr(0, at);
  return *number;
}

// The 1.5 of "1.5ms".
std::string_view without_unit(std::string_view text) {
  return text.substr(0, text.find_last_of("0123456789") + 1);
}

DecimalMark find_decimal_mark(Input& input) {
  DecimalMark mark;
  std::optional<ColumnLine> columns;
  TextLines::any_leading(input, [&](std::string_view line) {
    if (auto named = trace_columns(line)) {
      columns = std::move(named);
      mark.observe_separator(columns->separator);
    } else if (columns) {
      const Cells row = split_cells(line, columns->separator);
      if (columns->cell(row, "name").empty()) return false;
      for (const char* key :
           {"start", "duration", "staticsmem", "dynamicsmem", "size", "throughput"})
        mark.observe(without_unit(columns->cell(row, key)));
    }
    return mark.has_seen_enough();
  });
  return mark;
}

class NvprofLogReader {
 public:
  NvprofLogReader(Input& input, SourceWriter& writer)
      : input_(input), writer_(writer), mark_(find_decimal_mark(input)), lines_(input) {}

  void read() {
    writer_.set_start(0);
    while (lines_.next()) {
      if (const auto message = Message::parse(lines_.text())) {
        add_message(*message);
      } else if (auto columns = trace_columns(lines_.text())) {
        columns_ = std::move(columns);
        units_ = {};
        has_answer_ = true;
        if (lines_.is_open_ended()) lines_.reject("no rows follow");
      } else if (name_key(lines_.text()) == "nokernelswereprofiled") {
        has_answer_ = true;
      } else if (columns_) {
        add_line(*columns_);
      }
    }
    if (!has_answer_) {
      input_.refuse(
          "it is a log of nvprof, but ends with no GPU trace in CSV. Run `nvprof "
          "--print-gpu-trace --csv --log-file FILE PROGRAM`, or `nvprof -o FILE PROGRAM`.");
    }
    lines_.add_notes(writer_);
    mark_.add_note(writer_);
  }

 private:
  void add_message(const Message& message) {
    if (message.key.starts_with("profilingapplication")) {
      pid_ = message.pid;
      const size_t colon = message.text.find(':');
      writer_.describe_process(process()).set_command(
          fact_text(trim(std::string_view(message.text).substr(colon + 1))));
    }
    // Tables of other things may follow the trace.
    if (message.key.ends_with("result")) columns_.reset();
    if (message.key == "profilingresult") pid_ = message.pid;
  }

  int64_t process() {
    const int64_t ordinal = writer_.process(pid_);
    if (pid_ > 0) writer_.describe_process(ordinal).set_pid(pid_);
    return ordinal;
  }

  void add_line(const ColumnLine& columns) {
    row_ = split_cells(lines_.text(), columns.separator);
    const bool is_whole = !row_.open_quote && row_.values.size() >= columns.named_columns();
    if (kTimeUnits.contains(lower_case(cell("start")))) {
      if (!is_whole && lines_.is_open_ended()) lines_.reject("no rows follow");
      units_ = row_;
      return;
    }
    const std::string_view start = cell("start");
    if (!is_whole && (start.empty() || std::isdigit(static_cast<unsigned char>(start[0])) == 0 ||
                      row_.values.size() < 2)) {
      return lines_.pass_over();
    }
    // A spreadsheet may drop empty cells at the end.
    if (row_.open_quote || cell("name").empty() || (!is_whole && lines_.is_open_ended())) {
      return lines_.reject("the row ends before its name does");
    }
    if (row_.values.size() > columns.keys.size() && !row_.values.back().empty()) {
      return lines_.reject("the row has more cells than the table has columns");
    }
    try {
      add_row();
    } catch (const BadCell& fault) {
      lines_.reject(fault.what());
    }
  }

  std::string_view cell(std::string_view key) const {
    const std::string_view text = columns_ ? columns_->cell(row_, key) : "";
    return text == "-" ? "" : text;
  }

  int64_t count(std::string_view key) const {
    if (cell(key).empty()) return kNull;
    if (const auto value = parse_count(cell(key))) return *value;
    throw BadCell(key, cell(key), "a whole number");
  }

  // The unit is in the row below the columns' names, or after the number.
  int64_t quantity(std::string_view key, const Units& known) {
    const std::string_view text = cell(key);
    if (text.empty() || !columns_) return kNull;
    const size_t digits = without_unit(text).size();
    const auto unit = known.find(
        lower_case(digits < text.size() ? trim(text.substr(digits)) : columns_->cell(units_, key)));
    if (unit == known.end()) {
      throw BadCell(key, text, "a number with a unit, after it or in the row below the header");
    }
    if (const auto value = parse_scaled(mark_.settle(without_unit(text)), unit->second))
      return *value;
    throw BadCell(key, text, "a number from 0 up");
  }

  int64_t device() {
    std::string_view name = cell("device");
    const int64_t number = take_number(name, " (", ')');
    if (number != kNull) writer_.describe_device(number).set_name(fact_text(name));
    return number;
  }

  const Name* memory_kind(std::string_view key) {
    std::string kind = lower_case(cell(key));
    std::ranges::replace(kind, ' ', '_');
    return kind.empty() || kind == "unknown" ? nullptr : writer_.name(kind);
  }

  void add_row() {
    std::string_view name = cell("name");
    const int64_t suffix = take_number(name, " [", ']');
    const GpuWork work{{quantity("start", kTimeUnits), quantity("duration", kTimeUnits)},
                       {process(), device(), count("context"), count("stream")},
                       std::max(suffix, count("correlationid"))};
    if (name.starts_with('[')) return add_transfer(work, name_key(name));
    if (cell("device").empty() && cell("gridx").empty()) {
      // --print-api-trace adds these.
      return writer_.add_api_call(work.span, {work.lane.process}, writer_.name(name),
                                  work.correlation, kNull);
    }
    writer_.add_kernel(work, *writer_.name(name),
                       {{count("gridx"), count("gridy"), count("gridz")},
                        {count("blockx"), count("blocky"), count("blockz")},
                        count("registersperthread"),
                        quantity("staticsmem", kSizeUnits),
                        quantity("dynamicsmem", kSizeUnits)});
  }

  // Other names in brackets are page faults and markers.
  void add_transfer(const GpuWork& work, std::string_view key) {
    const std::string direction =
        copy_direction(key.substr(key.size() - std::min(key.size(), 4UL)));
    if (key.starts_with("cudamemcpy")) {
      writer_.add_memcpy(work, {direction.empty() ? nullptr : writer_.name(direction),
                                quantity("size", kSizeUnits), memory_kind("srcmemtype"),
                                memory_kind("dstmemtype")});
    } else if (key.starts_with("cudamemset")) {
      writer_.add_memset(work, quantity("size", kSizeUnits), memory_kind("srcmemtype"));
    } else if (key.starts_with("unifiedmemorymemcpy") && !direction.empty()) {
      add_migration(work, direction);
    }
  }

  // The column of a migration's size holds other values too, and does not always have a unit.
  void add_migration(const GpuWork& work, const std::string& direction) {
    double bytes = std::numeric_limits<double>::quiet_NaN();
    try {
      const int64_t size = quantity("unifiedmemory", kSizeUnits);
      if (size != kNull) bytes = static_cast<double>(size);
    } catch (const BadCell&) {  // NOLINT(bugprone-empty-catch): the size stays unknown
    }
    writer_.add_sample(work.span.start, work.lane,
                       {writer_.name(fmt::format("unified_memory_{}_bytes", direction)), bytes});
  }

  Input& input_;
  SourceWriter& writer_;
  DecimalMark mark_;
  TextLines lines_;
  std::optional<ColumnLine> columns_;
  Cells units_;
  Cells row_;
  int64_t pid_ = kNull;
  bool has_answer_ = false;
};

}  // namespace

bool is_nvprof_log(Input& input) {
  return TextLines::any_leading(input, [](std::string_view line) {
    const auto message = Message::parse(line);
    return message
               ? message->key.starts_with("nvprofisprofiling") || message->key == "profilingresult"
               : trace_columns(line).has_value();
  });
}

void read_nvprof_log(Input& input, SourceWriter& writer) {
  NvprofLogReader(input, writer).read();
}

}  // namespace kernwire::readers
