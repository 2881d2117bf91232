#include "cli/print/table_writer.h"

#include <fmt/format.h>
#include <rapidjson/stringbuffer.h>
#include <rapidjson/writer.h>
#include <unistd.h>
#include <utf8.h>

#include <algorithm>
#include <cmath>

#include "cli/print/markdown.h"
#include "cli/print/table_part.h"
#include "common/text/text.h"

namespace kernwire::cli {
namespace {

Row header_of(const std::vector<std::string>& columns) {
  return {columns.begin(), columns.end()};
}

// Columns are as wide as their first rows need. Numbers, with a unit or without, go to the right.
class AlignedWriter final : public TableWriter {
 public:
  AlignedWriter(const std::vector<std::string>& columns, Sink sink)
      : sink_(std::move(sink)), widths_(columns.size()), has_words_(columns.size()) {
    add(header_of(columns));
    has_words_.assign(columns.size(), false);
  }

  void add(Row row) override {
    Words& line = pending_.emplace_back();
    for (size_t i = 0; i < row.size() && i < widths_.size(); ++i) {
      const bool is_null = std::holds_alternative<std::monostate>(row[i]);
      line.push_back(is_null ? "-" : printable(plain_text(row[i])));
      if (measured_) continue;
      widths_[i] = std::max(widths_[i], std::min(width_of(line.back()), kWidestPadding));
      if (!is_null && !is_number(row[i])) has_words_[i] = true;
    }
    if (pending_.size() >= kRowsMeasured) finish();
  }

  void finish() override {
    measured_ = true;
    std::string text;
    for (const Words& line : pending_) {
      for (size_t i = 0; i < line.size(); ++i) {
        const std::string padding(widths_[i] - std::min(widths_[i], width_of(line[i])), ' ');
        text += (i > 0 ? "  " : "") + (has_words_[i] ? line[i] + padding : padding + line[i]);
      }
      text.erase(text.find_last_not_of(' ') + 1);
      text += '\n';
    }
    pending_.clear();
    sink_(text);
  }

 private:
  static constexpr size_t kRowsMeasured = 1000;
  static constexpr size_t kWidestPadding = 120;

  static size_t width_of(const std::string& text) {
    return utf8::unchecked::distance(text.begin(), text.end());
  }

  Sink sink_;
  std::vector<size_t> widths_;
  std::vector<bool> has_words_;
  std::vector<Words> pending_;
  bool measured_ = false;
};

class MarkdownWriter final : public TableWriter {
 public:
  MarkdownWriter(const std::vector<std::string>& columns, Sink sink) : sink_(std::move(sink)) {
    add(header_of(columns));
    add(Row(columns.size(), std::string("---")));
  }

  void add(Row row) override {
    std::string line = "|";
    for (const Cell& cell : row) line += " " + markdown_text(plain_text(cell)) + " |";
    sink_(line + "\n");
  }
  void finish() override {}

 private:
  Sink sink_;
};

// Writes a column's cells quickly: each distinct text is formatted only once, and an integer needs
// no escaping.
class SpeltColumn {
 public:
  using Spell = std::function<std::string(const Cell&)>;

  SpeltColumn(const v1::Column& column, Spell spell)
      : column_(&column), spell_(std::move(spell)), null_(spell_(Cell())) {
    for (int i = 0; i < column.texts_size(); ++i) texts_.push_back(spell_(text_cell(column, i)));
  }

  void append(std::string& out, int row) const {
    if (is_null(*column_, row)) {
      out += null_;
    } else if (column_->type() == v1::Column::INTEGER) {
      const fmt::format_int digits(column_->integers(row));
      out.append(digits.data(), digits.size());
    } else if (column_->type() == v1::Column::TEXT || column_->type() == v1::Column::DECIMAL) {
      out += texts_[column_->integers(row)];
    } else {
      out += spell_(cell_at(*column_, row));
    }
  }

 private:
  const v1::Column* column_;
  Spell spell_;
  std::string null_;
  Words texts_;
};

std::vector<SpeltColumn> spelt_columns(const v1::TablePart& part, const SpeltColumn::Spell& spell) {
  std::vector<SpeltColumn> columns;
  for (const v1::Column& column : part.values()) columns.emplace_back(column, spell);
  return columns;
}

class CsvWriter final : public TableWriter {
 public:
  CsvWriter(const std::vector<std::string>& columns, Sink sink) : sink_(std::move(sink)) {
    add(header_of(columns));
  }

  void add(Row row) override {
    std::string line;
    for (size_t i = 0; i < row.size(); ++i) line += (i > 0 ? "," : "") + field(row[i]);
    sink_(line + "\n");
  }

  void add_part(const v1::TablePart& part) override {
    const int rows = rows_in_values(part);
    if (rows == 0) return TableWriter::add_part(part);
    const auto columns = spelt_columns(part, [this](const Cell& cell) { return field(cell); });
    lines_.clear();
    for (int row = 0; row < rows; ++row) {
      for (const SpeltColumn& column : columns) {
        column.append(lines_, row);
        lines_ += &column == &columns.back() ? '\n' : ',';
      }
    }
    sink_(lines_);
  }

  void finish() override {}

 private:
  std::string field(const Cell& cell) const {
    std::string text = plain_text(cell);
    if (is_number(cell) || std::holds_alternative<std::monostate>(cell)) return text;
    return csv_text(on_terminal_ ? printable(text) : text);
  }

  Sink sink_;
  std::string lines_;
  const bool on_terminal_ = isatty(STDOUT_FILENO) != 0;
};

struct JsonValue {
  void operator()(std::monostate) const { out.Null(); }
  void operator()(int64_t value) const { out.Int64(value); }
  void operator()(bool value) const { out.Bool(value); }
  void operator()(double value) const { std::isfinite(value) ? out.Double(value) : out.Null(); }
  void operator()(const Decimal& number) const {
    out.RawValue(number.digits.data(), number.digits.size(), rapidjson::kNumberType);
  }
  void operator()(const std::string& text) const { out.String(text.data(), text.size()); }
  void operator()(const Words& words) const {
    out.StartArray();
    std::ranges::for_each(words, *this);
    out.EndArray();
  }
  void operator()(const Pairs& pairs) const {
    out.StartObject();
    for (const auto& [key, value] : pairs) {
      (*this)(key);
      (*this)(value);
    }
    out.EndObject();
  }

  rapidjson::Writer<rapidjson::StringBuffer>& out;
};

std::string json_text(const Cell& cell) {
  rapidjson::StringBuffer buffer;
  rapidjson::Writer writer(buffer);
  std::visit(JsonValue{writer}, cell);
  return {buffer.GetString(), buffer.GetSize()};
}

// An array of objects, one on each line.
class JsonWriter final : public TableWriter {
 public:
  JsonWriter(const std::vector<std::string>& columns, Sink sink) : sink_(std::move(sink)) {
    for (const std::string& column : columns)
      keys_.push_back((keys_.empty() ? "" : ",") + json_text(column) + ":");
  }

  void add(Row row) override {
    lines_.clear();
    add_object(row.size(), [&](size_t i) { lines_ += json_text(row[i]); });
    sink_(lines_);
  }

  void add_part(const v1::TablePart& part) override {
    const int rows = rows_in_values(part);
    if (rows == 0) return TableWriter::add_part(part);
    const auto columns = spelt_columns(part, json_text);
    lines_.clear();
    for (int row = 0; row < rows; ++row)
      add_object(columns.size(), [&](size_t i) { columns[i].append(lines_, row); });
    sink_(lines_);
  }

  void finish() override { sink_(has_rows_ ? "\n]\n" : "[]\n"); }

 private:
  void add_object(size_t cells, const auto& add_cell) {
    lines_ += std::exchange(has_rows_, true) ? ",\n{" : "[\n{";
    for (size_t i = 0; i < cells && i < keys_.size(); ++i) {
      lines_ += keys_[i];
      add_cell(i);
    }
    lines_ += '}';
  }

  Words keys_;  // each with the punctuation around it
  Sink sink_;
  std::string lines_;
  bool has_rows_ = false;
};

}  // namespace

void TableWriter::add_part(const v1::TablePart& part) {
  for (Row& row : rows_of(part)) add(std::move(row));
}

std::string csv_text(std::string text) {
  // Some spreadsheets trim a cell before they look at it.
  const size_t first = text.find_first_not_of(" \t\r\n");
  if (text.find_first_of("\t\r") == 0 ||
      (first != std::string::npos && text.find_first_of("=+-@") == first)) {
    text.insert(0, "'");
  }
  if (!text.empty() && text.find_first_of(",;\"\t\r\n") == std::string::npos) return text;
  std::string quoted = "\"";
  for (const char c : text) quoted.append(c == '"' ? 2 : 1, c);
  return quoted + '"';
}

std::unique_ptr<TableWriter> make_table_writer(Format format,
                                               const std::vector<std::string>& columns, Sink sink) {
  if (format == Format::kJson) return std::make_unique<JsonWriter>(columns, std::move(sink));
  if (format == Format::kCsv) return std::make_unique<CsvWriter>(columns, std::move(sink));
  if (format == Format::kMarkdown)
    return std::make_unique<MarkdownWriter>(columns, std::move(sink));
  return std::make_unique<AlignedWriter>(columns, std::move(sink));
}

void write_table(Format format, const Table& table, const Sink& sink) {
  const auto writer = make_table_writer(format, table.columns, sink);
  for (const Row& row : table.rows) writer->add(row);
  writer->finish();
}

TableWriter& TablesWriter::begin(const std::string& name, const std::vector<std::string>& columns) {
  if (open_) open_->finish();
  if (has_names_) {
    sink_(format_ == Format::kJson ? (open_ ? "," : "{") + json_text(name) + ": "
                                   : (open_ ? "\n# " : "# ") + name + "\n");
  }
  open_ = make_table_writer(format_, columns, sink_);
  return *open_;
}

void TablesWriter::add(const v1::TablePart& part) {
  if (!open_ || !part.columns().empty())
    begin(part.name(), {part.columns().begin(), part.columns().end()});
  open_->add_part(part);
}

void TablesWriter::finish() {
  if (open_) open_->finish();
  if (has_names_ && format_ == Format::kJson) sink_(open_ ? "}\n" : "{}\n");
}

void write_tables(Format format, const std::vector<Table>& tables, const Sink& sink) {
  TablesWriter writer(format, true, sink);
  for (const Table& table : tables) {
    TableWriter& rows = writer.begin(table.name, table.columns);
    for (const Row& row : table.rows) rows.add(row);
  }
  writer.finish();
}

}  // namespace kernwire::cli
