#pragma once

#include "cli/print/column_style.h"
#include "cli/print/table_writer.h"

namespace kernwire::v1 {
class Note;
}

namespace kernwire::cli {

// Report sections as people read them: some as sentences, the rest as tables with units.
class Narrative {
 public:
  // `format` is kTable or kMarkdown.
  Narrative(Format format, bool colour, Sink sink)
      : format_(format), colour_(colour), sink_(std::move(sink)) {}

  // Leaves out the rows past `limit`, and says so. 0 is no limit.
  void section(const Table& table, size_t limit = 0);
  // With units and plain headings. `columns` picks some, and none means all that people need.
  void table(const Table& table, const std::vector<std::string>& columns = {},
             size_t longest_text = kLongestText);
  // The same for rows that are still to come, whose cells are in the order of the table's columns.
  std::unique_ptr<TableWriter> begin_table(const Table& table, const Words& columns,
                                           size_t longest_text = kLongestText);
  void note(const v1::Note& note);
  void line(const std::string& text);
  void blank_line();
  void title(const std::string& words);
  void title(const Table& table);
  // One item of a numbered list. Its first paragraph continues the line that `lead` begins.
  void item(int number, const std::string& lead, const Words& paragraphs);

 private:
  static constexpr size_t kLongestText = 100;

  void print_title(const std::string& text);
  void note(const std::string& severity, const std::string& code, const std::string& message);
  std::string coloured(const char* code, const std::string& text) const;

  Format format_;
  bool colour_;
  Sink sink_;
  bool has_written_ = false;
};

// "session 7f3k9q2m finished in 41.2 s: 1 process, 182,340 kernels, nothing dropped"
std::string describe_overview(const Table& overview);
// As ISO 8601 has it.
std::string utc_time(int64_t nanoseconds);

// Prints on stdout in any format. In the formats for people, the columns get their units.
void print_listing(const Table& table, Format format, const std::vector<std::string>& shown = {});

}  // namespace kernwire::cli
