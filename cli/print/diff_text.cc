#include "cli/print/diff_text.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "cli/print/markdown.h"
#include "cli/print/narrative.h"
#include "common/os/error.h"
#include "common/text/text.h"
#include "common/values/units.h"
#include "kernwire/v1/batch.pb.h"

namespace kernwire::cli {
namespace {

constexpr size_t kLongestName = 60;

class DiffText {
 public:
  DiffText(Format format, bool colour, const Sink& sink)
      : is_markdown_(format == Format::kMarkdown), sink_(sink), out_(format, colour, sink) {}

  void verdict(const Table& table) {
    const Row& row = table.rows.at(0);
    std::string lead = table.text(row, "verdict");
    if (const auto* limit = std::get_if<double>(&table.at(row, "fail_over"))) {
      lead = fmt::format("{} (limit {:g}%)", table.text(row, "gate"), *limit * 100);
    }
    lead[0] = static_cast<char>(std::toupper(lead[0]));
    const std::string reason = table.text(row, "reason");
    sink_(is_markdown_ ? fmt::format("**{}:** {}\n\n", lead, markdown_text(reason))
                       : printable(lead + ": " + reason) + "\n");
    out_.line("Base: " + describe_side(table, "base_"));
    out_.line("New:  " + describe_side(table, "new_"));
  }

  // Prints the notes, except the one that the verdict has already given as its reason.
  void notes(const Table& table, const std::string& reason) {
    for (const Row& row : table.rows) {
      v1::Note note;
      note.set_severity(table.text(row, "severity"));
      note.set_code(table.text(row, "code"));
      note.set_message(table.text(row, "message"));
      if (note.message() != reason) out_.note(note);
    }
  }

  void totals(const Table& table) {
    if (table.rows.empty()) return;
    Table shown{.columns = {"verdict", "change", "noise", "base_ns", "new_ns", "per", "total"}};
    for (const Row& row : table.rows) {
      Row& cells = shown.rows.emplace_back(judgement(table, row));
      for (const char* column : {"base_ns", "new_ns", "per", "name"})
        cells.push_back(table.at(row, column));
    }
    out_.title("totals");
    out_.table(shown);
  }

  void changes(const Table& table, size_t limit) {
    if (table.rows.empty()) return;
    const bool is_ranges = table.name == "ranges";
    Table shown{.columns = {"verdict", "change", "noise", "per step", "per call", "calls"}};
    if (is_ranges) shown.columns.emplace_back("time");
    shown.columns.emplace_back(is_ranges ? "range" : "kernel");
    const bool has_steps = std::ranges::any_of(
        table.rows, [&](const Row& row) { return table.integer(row, "base_step_ns").has_value(); });
    size_t unchanged = 0;
    for (const Row& row : table.rows) {
      const bool is_dull = limit > 0 && table.text(row, "verdict") == "unchanged";
      unchanged += is_dull ? 1 : 0;
      if (is_dull || (limit > 0 && shown.rows.size() == limit)) continue;
      Row& cells = shown.rows.emplace_back(judgement(table, row));
      // Beside times per step, a change would be taken for theirs.
      auto* change = std::get_if<Decimal>(&cells[1]);
      if (change != nullptr && has_steps && table.text(row, "per") == "call")
        change->digits += " per call";
      for (const char* column : {"step_ns", "call_ns", "calls"})
        cells.push_back(from_to(table, row, column));
      if (is_ranges) cells.emplace_back(table.text(row, "measure") == "gpu" ? "GPU" : "host");
      cells.push_back(table.at(row, is_ranges ? "name" : "label"));
    }
    Words columns = shown.columns;
    if (!has_steps) std::erase(columns, "per step");
    out_.title(table.name);
    if (!shown.rows.empty()) out_.table(shown, columns, kLongestName);
    const size_t hidden = table.rows.size() - unchanged - shown.rows.size();
    if (hidden + unchanged == 0) return;
    // In Markdown, a line that follows a table would be one of its rows.
    sink_(fmt::format(
        "{}{}{} within noise.\n", is_markdown_ && !shown.rows.empty() ? "\n" : "",
        hidden > 0 ? fmt::format("{} more changed (--limit 0 lists all), and ", hidden) : "",
        unchanged));
  }

 private:
  static std::string describe_side(const Table& table, const std::string& side) {
    const Row& row = table.rows.at(0);
    std::string text = table.text(row, side + "session");
    if (const std::string name = table.text(row, side + "name"); !name.empty())
      text += " (" + name + ")";
    if (const auto duration = table.integer(row, side + "duration_ns"))
      text += ", " + format_duration(*duration);
    const int64_t steps = table.integer(row, side + "steps").value_or(0);
    return fmt::format("{}, {}, {}", text, steps > 0 ? counted(steps, "step") : "no steps",
                       counted(table.integer(row, side + "kernels").value_or(0), "kernel"));
  }

  static Row judgement(const Table& table, const Row& row) {
    const auto* change = std::get_if<double>(&table.at(row, "change"));
    const auto* noise = std::get_if<double>(&table.at(row, "noise"));
    Row cells = {table.at(row, "verdict"), {}, {}};
    if (change != nullptr) cells[1] = Decimal{fmt::format("{:+.1f}%", *change * 100)};
    if (noise != nullptr)
      cells[2] = Decimal{*noise > 9.99 ? ">999%" : fmt::format("±{:.1f}%", *noise * 100)};
    return cells;
  }

  static Cell from_to(const Table& table, const Row& row, const std::string& column) {
    const auto side = [&](const std::string& prefix) -> std::string {
      const auto value = table.integer(row, prefix + column);
      if (!value || table.integer(row, prefix + "calls") == 0) return "-";
      return column.ends_with("_ns") ? format_duration(*value) : format_count(*value);
    };
    if (column == "step_ns" && !table.integer(row, "base_step_ns")) return {};
    return Decimal{side("base_") + " → " + side("new_")};
  }

  const bool is_markdown_;
  const Sink& sink_;
  Narrative out_;
};

}  // namespace

const Table& diff_table(const std::vector<Table>& tables, const std::string& name) {
  const auto table = std::ranges::find(tables, name, &Table::name);
  if (table != tables.end()) return *table;
  throw Error(ErrorCode::kInternal, "the collector's comparison has no table of " + name + ".");
}

void print_diff(const std::vector<Table>& tables, Format format, bool colour, size_t limit,
                const Sink& sink) {
  DiffText text(format, colour, sink);
  const Table& verdict = diff_table(tables, "verdict");
  text.verdict(verdict);
  text.notes(diff_table(tables, "notes"), verdict.text(verdict.rows.at(0), "reason"));
  text.totals(diff_table(tables, "totals"));
  text.changes(diff_table(tables, "kernels"), limit);
  text.changes(diff_table(tables, "ranges"), limit);
}

}  // namespace kernwire::cli
