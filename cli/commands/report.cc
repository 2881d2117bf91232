#include "cli/arguments/report_filter.h"
#include "cli/arguments/session_reference.h"
#include "cli/collector/client.h"
#include "cli/commands/commands.h"
#include "cli/print/glance.h"
#include "cli/print/named_sections.h"
#include "cli/print/sections.h"
#include "cli/print/table_part.h"
#include "common/os/error.h"
#include "common/terminal/terminal.h"
#include "common/text/text.h"

namespace kernwire::cli {
namespace {

// How many rows each section of the default report has in JSON or CSV.
constexpr int64_t kRowsForPrograms = 10;

struct ReportOptions {
  std::string session;
  std::vector<std::string> sections;
  FilterOptions filter;
  int64_t limit = -1;
  Format format = Format::kTable;
};

Table list_left_out(const std::vector<Table>& tables) {
  Table list{.name = "left_out", .columns = {"section", "rows", "to_get_them"}};
  for (const Table& table : tables) {
    if (!table.rows_left_out) continue;
    const auto rows = static_cast<int64_t>(*table.rows_left_out);
    list.rows.push_back(
        {table.name, rows > 0 ? Cell(rows) : Cell(), "add --section " + table.name + " --limit 0"});
  }
  return list;
}

class Report {
 public:
  Report(const Settings& settings, const ReportOptions& options)
      : options_(options),
        out_(options.format, wants_colour(STDOUT_FILENO, settings.environment()), print_data) {
    for (const std::string& list : options.sections) {
      for (const std::string& name : split(list, ',')) sections_.push_back(valid_utf8(name));
    }
    *request_.mutable_filter() = options.filter.parse();
    // The default report has the notes in it.
    session_.emplace(settings, std::vector{options.session},
                     OpenSessions::Options{.says_notes = !sections_.empty()});
    request_.set_session(session_->references().front());
    request_.set_by_column(true);
  }

  void print() {
    if (!is_for_people(options_.format))
      return sections_.empty() ? write_default_report() : write_sections();
    request_.set_for_people(true);
    request_.set_limit(options_.limit == 0 ? UINT32_MAX : std::max<int64_t>(options_.limit, 0));
    sections_.empty() ? print_at_a_glance() : print_sections();
  }

 private:
  void write_default_report() {
    request_.set_limit(options_.limit < 0 ? kRowsForPrograms : options_.limit);
    std::vector<Table> tables = session_->client().report(request_);
    tables.push_back(list_left_out(tables));
    write_tables(options_.format, tables, print_data);
  }

  void write_sections() {
    request_.mutable_sections()->Add(sections_.begin(), sections_.end());
    request_.set_limit(std::max<int64_t>(options_.limit, 0));
    TablesWriter writer(options_.format, sections_.size() > 1, print_data);
    session_->client().report(request_, [&](const v1::TablePart& part) { writer.add(part); });
    writer.finish();
  }

  void print_sections() {
    NamedSections printer(out_, sections_, options_.limit < 0);
    for (const std::string& name : printer.needed()) request_.add_sections(name);
    session_->client().report(request_, [&](const v1::TablePart& part) { printer.add(part); });
    printer.finish_table();
  }

  // What has come is shown even if a later section fails.
  void print_at_a_glance() {
    Glance glance(out_);
    std::vector<Table> open;
    const auto print_open = [&] {
      for (const Table& table : std::exchange(open, {})) glance.print(table);
      flush_data();
    };
    try {
      session_->client().report(request_, [&](const v1::TablePart& part) {
        if (!part.columns().empty()) print_open();
        add_section_part(open, part);
      });
    } catch (const Error&) {
      print_open();
      throw;
    }
    print_open();
    glance.finish();
  }

  const ReportOptions& options_;
  std::optional<OpenSessions> session_;
  Narrative out_;
  Words sections_;
  v1::ReportRequest request_;
};

}  // namespace

void add_report(Command& root) {
  Command command = root.add("report", "Show where a session's time went, and what to do about it",
                             "kernwire report last --section idle --from 10s --ranks 0");
  command.explain(describe_sections());
  auto& options = command.keep<ReportOptions>();
  command.session(options.session);
  command.texts("--section", options.sections, "NAME",
                "Print only this section, from the list below; repeat it for several");
  options.filter.add_to(command);
  command.count("--limit", options.limit,
                "Print at most this many rows of each section, keeping the worst; 0 for all");
  command.format(options.format);
  command.on_run([&options](const Settings& settings) {
    Report(settings, options).print();
    return 0;
  });
}

}  // namespace kernwire::cli
