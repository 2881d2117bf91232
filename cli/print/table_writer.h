#pragma once

#include <functional>
#include <memory>

#include "cli/print/table.h"

namespace kernwire::v1 {
class TablePart;
}

namespace kernwire::cli {

enum class Format { kTable, kJson, kCsv, kMarkdown };

inline bool is_for_people(Format format) {
  return format == Format::kTable || format == Format::kMarkdown;
}

using Sink = std::function<void(std::string_view)>;

// Writes one table as its rows come, in bounded memory. Text stays text in every format.
class TableWriter {
 public:
  virtual ~TableWriter() = default;
  virtual void add(Row row) = 0;
  virtual void add_part(const v1::TablePart& part);
  virtual void finish() = 0;
};

std::unique_ptr<TableWriter> make_table_writer(Format format,
                                               const std::vector<std::string>& columns, Sink sink);
void write_table(Format format, const Table& table, const Sink& sink);

// Writes several tables as they come. For programs, each has its name: JSON is an object with a key
// for each table, and in CSV a line with the name comes before each.
class TablesWriter {
 public:
  TablesWriter(Format format, bool has_names, Sink sink)
      : format_(format), has_names_(has_names), sink_(std::move(sink)) {}

  // Ends the table before.
  TableWriter& begin(const std::string& name, const std::vector<std::string>& columns);
  void add(const v1::TablePart& part);
  void finish();

 private:
  Format format_;
  bool has_names_;
  Sink sink_;
  std::unique_ptr<TableWriter> open_;
};

void write_tables(Format format, const std::vector<Table>& tables, const Sink& sink);

// As one cell, which no spreadsheet runs as a formula.
std::string csv_text(std::string text);

}  // namespace kernwire::cli
