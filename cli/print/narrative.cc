#include "cli/print/narrative.h"

#include <fmt/chrono.h>
#include <fmt/format.h>

#include <algorithm>

#include "cli/print/markdown.h"
#include "common/os/clock.h"
#include "common/terminal/terminal.h"
#include "common/text/text.h"
#include "common/values/units.h"
#include "kernwire/v1/batch.pb.h"

namespace kernwire::cli {
namespace {

constexpr size_t kLineWidth = 100;

// Gives some of each row's cells their units, and passes them on.
class StyledWriter final : public TableWriter {
 public:
  StyledWriter(const Table& table, const Words& columns, size_t longest_text, Format format,
               Sink sink) {
    Words headings;
    for (const std::string& column : columns) {
      headings.push_back(styles_.emplace_back(table, column, longest_text).heading());
      places_.push_back(std::ranges::find(table.columns, column) - table.columns.begin());
    }
    writer_ = make_table_writer(format, headings, std::move(sink));
  }

  void add(Row row) override {
    Row cells(places_.size());
    for (size_t i = 0; i < places_.size(); ++i) {
      if (places_[i] < row.size()) cells[i] = styles_[i].with_unit(row[places_[i]]);
    }
    writer_->add(std::move(cells));
  }
  void finish() override { writer_->finish(); }

 private:
  std::vector<ColumnStyle> styles_;
  std::vector<size_t> places_;
  std::unique_ptr<TableWriter> writer_;
};

// Empty unless overlaps on a stream change the kernels' total by a thousandth.
std::string describe_overlaps(const Table& table) {
  int64_t overlapped = 0, total = 0;
  for (const Row& row : table.rows) {
    overlapped += table.integer(row, "overlapped_ns").value_or(0);
    total += table.integer(row, "total_ns").value_or(0);
  }
  if (overlapped == 0 || overlapped < total / 1000) return {};
  return "These times leave out " + format_duration(overlapped) +
         " in which a kernel overlapped the one before it on its stream.";
}

std::string describe_busy(const Table& busy, const Row& row) {
  const bool many_hosts =
      busy.text(busy.rows.front(), "host") != busy.text(busy.rows.back(), "host");
  const std::string name = busy.text(row, "name");
  const auto* share = std::get_if<double>(&busy.at(row, "share"));
  std::string time = format_duration(busy.integer(row, "busy_ns").value_or(0));
  if (share != nullptr) {
    time = fmt::format("{:.{}f}% of the run ({})", *share * 100, *share < 0.1 ? 1 : 0, time);
  } else {
    time = "at least " + time;
  }
  return fmt::format("GPU {}{}{} was busy for {}", busy.text(row, "device"),
                     name.empty() ? "" : " (" + name + ")",
                     many_hosts ? " on " + busy.text(row, "host") : "", time);
}

// Goes on from `column`, and indents each further line.
std::string wrapped(const std::string& text, size_t column, const std::string& indent) {
  std::string lines;
  for (const std::string& word : split(printable(text), ' ')) {
    const bool breaks = column > indent.size() && column + 1 + word.size() > kLineWidth;
    const std::string space = breaks ? "\n" + indent : column > indent.size() ? " " : "";
    column = (breaks ? indent.size() : column + space.size()) + word.size();
    lines += space + word;
  }
  return lines + "\n";
}

}  // namespace

std::string describe_overview(const Table& overview) {
  const Row& row = overview.rows.at(0);
  const auto count = [&](const char* column) { return overview.integer(row, column).value_or(0); };
  const std::string name = overview.text(row, "name");
  const std::string state = overview.text(row, "state");
  std::string text = "session " + overview.text(row, "session");
  if (!name.empty()) text += " (" + name + ")";
  text += state == "running"       ? " is running"
          : state == "interrupted" ? " was interrupted"
          : state == "cancelled"   ? " was cancelled"
          : state == "failed"      ? fmt::format(" failed with status {}", count("exit_code"))
                                   : " finished";
  if (const int64_t duration = count("duration_ns"); duration > 0) {
    text += (state == "finished" ? " in " : " after ") + format_duration(duration);
  }
  text += fmt::format(": {}, {}", counted(count("processes"), "process", "processes"),
                      counted(count("kernels"), "kernel"));
  if (count("kernels") == 0 && count("ranges") > 0)
    text += ", " + counted(count("ranges"), "range");
  if (count("dropped") == 0 && overview.text(row, "incomplete") == "true") {
    return text + ", incomplete";
  }
  return text + ", " + (count("dropped") == 0 ? "nothing" : counted(count("dropped"), "record")) +
         " dropped";
}

std::string utc_time(int64_t nanoseconds) {
  return fmt::format("{:%FT%TZ}", fmt::gmtime(nanoseconds / kSecond));
}

std::string Narrative::coloured(const char* code, const std::string& text) const {
  return colour_ && format_ == Format::kTable ? fmt::format("\033[{}m{}\033[0m", code, text) : text;
}

void Narrative::line(const std::string& text) {
  sink_(format_ == Format::kMarkdown ? "- " + markdown_text(text) + "\n" : printable(text) + "\n");
  has_written_ = true;
}

void Narrative::blank_line() {
  if (has_written_) sink_("\n");
}

void Narrative::print_title(const std::string& text) {
  blank_line();
  sink_(format_ == Format::kMarkdown ? "### " + text + "\n\n" : coloured("1", text) + "\n");
  has_written_ = true;
}

void Narrative::title(const std::string& words) {
  print_title(plain_heading(words));
}

void Narrative::title(const Table& table) {
  print_title(table.section != nullptr ? table.section->title : plain_heading(table.name));
}

void Narrative::item(int number, const std::string& lead, const Words& paragraphs) {
  const std::string head = fmt::format("{}. {}", number, printable(lead));
  const std::string indent(head.find(' ') + 1, ' ');
  if (format_ == Format::kMarkdown) {
    sink_(fmt::format("{}. **{}**\n", number, markdown_text(lead)));
    for (const std::string& text : paragraphs) sink_(indent + markdown_text(text) + "\n");
    return;
  }
  sink_(coloured("1", head) + wrapped(paragraphs.front(), head.size(), indent));
  for (size_t i = 1; i < paragraphs.size(); ++i) {
    sink_(indent + wrapped(paragraphs[i], indent.size(), indent));
  }
}

void Narrative::note(const std::string& severity, const std::string& code,
                     const std::string& message) {
  const std::string lead = fmt::format("{} [{}]:", severity, code);
  if (format_ == Format::kMarkdown) return line(lead + " " + message);
  const char* colour = severity == "error" ? "1;31" : severity == "warning" ? "1;33" : "1";
  sink_(coloured(colour, printable(lead)) + " ");
  line(message);
}

void Narrative::note(const v1::Note& note) {
  this->note(note.severity(), note.code(), note.message());
}

std::unique_ptr<TableWriter> Narrative::begin_table(const Table& table, const Words& columns,
                                                    size_t longest_text) {
  has_written_ = true;
  return std::make_unique<StyledWriter>(table, columns, longest_text, format_, sink_);
}

void Narrative::table(const Table& table, const std::vector<std::string>& columns,
                      size_t longest_text) {
  const auto writer =
      begin_table(table, columns.empty() ? shown_columns(table) : columns, longest_text);
  for (const Row& row : table.rows) writer->add(row);
  writer->finish();
  if (const std::string overlaps = describe_overlaps(table); !overlaps.empty()) line(overlaps);
}

void Narrative::section(const Table& table, size_t limit) {
  if (table.rows.empty()) return;
  if (table.name == "overview") {
    line("S" + describe_overview(table).substr(1));
    const std::string command = table.text(table.rows.front(), "command");
    if (!command.empty()) line("Command: " + command);
    return;
  }
  const bool cut = limit > 0 && table.rows.size() > limit && table.name != "notes";
  Table shown = table;
  if (cut) shown.rows.resize(limit);
  if (table.name == "notes") {
    for (const Row& row : table.rows) {
      note(table.text(row, "severity"), table.text(row, "code"), table.text(row, "message"));
    }
  } else if (table.name == "busy") {
    for (const Row& row : shown.rows) line(describe_busy(table, row));
  } else {
    title(table);
    this->table(shown);
  }
  if (cut) line(fmt::format("… and more in the report's --section {}", table.name));
}

void print_listing(const Table& table, Format format, const std::vector<std::string>& shown) {
  if (is_for_people(format)) return Narrative(format, false, print_data).table(table, shown);
  write_table(format, table, print_data);
}

}  // namespace kernwire::cli
