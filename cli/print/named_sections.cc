#include "cli/print/named_sections.h"

#include <algorithm>

#include "cli/print/kernel_limits.h"
#include "cli/print/report_text.h"
#include "cli/print/sections.h"
#include "cli/print/table_part.h"
#include "common/terminal/terminal.h"

namespace kernwire::cli {
namespace {

bool needs_counters(const std::string& name) {
  const Section* section = known_sections().find(name);
  return section != nullptr && section->needs == "counters";
}

}  // namespace

bool NamedSections::was_asked(const std::string& section) const {
  return std::ranges::count(asked_, section) > 0;
}

Words NamedSections::needed() const {
  Words names = asked_;
  if (!was_asked("notes")) names.insert(names.begin(), "notes");
  return names;
}

void NamedSections::add(const v1::TablePart& part) {
  if (!part.columns().empty()) finish_table();
  add_section_part(open_, part);
  Table& table = open_.back();
  if (table.section == nullptr || table.section->sliced_tables.empty() || table.rows.empty())
    return;
  if (!streamed_) {
    out_.title(table);
    streamed_ = out_.begin_table(table, shown_columns(table));
  }
  for (Row& row : table.rows) streamed_->add(std::move(row));
  table.rows.clear();
}

void NamedSections::finish_table() {
  if (streamed_) {
    streamed_->finish();
    streamed_.reset();
    print_rows_left_out(out_, open_.back());
  } else if (!open_.empty()) {
    print(open_.back());
  }
  open_.clear();
}

void NamedSections::print(const Table& table) {
  if (was_asked(table.name)) {
    print_section(out_, table, may_condense_);
    if (table.rows.empty()) say(explain_empty_section(table));
  } else if (table.name == "notes") {
    say_counter_notes(table, std::ranges::any_of(asked_, needs_counters));
  } else if (table.name == "start_up") {
    print_start_up(out_, table);
  } else {
    print_section(out_, table, may_condense_);
  }
}

}  // namespace kernwire::cli
