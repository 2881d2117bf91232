#include "server/analysis/reports.h"

#include <fmt/format.h>

#include <algorithm>

#include "server/analysis/filter.h"
#include "server/analysis/sections.h"
#include "server/analysis/worst_first.h"

namespace kernwire::server {
namespace {

using Statements = std::vector<internal::Statement>;

// Reads the stored tables, which are quick. So the time window is the only filter that applies.
std::string slice_times(const Section& section, const v1::ReportFilter& filter) {
  std::vector<std::string> selects;
  selects.reserve(section.sliced_tables.size());
  for (const std::string& table : section.sliced_tables) {
    selects.push_back(fmt::format("SELECT start_ns FROM stored.{} WHERE start_ns BETWEEN {} AND {}",
                                  table, filter.has_from_ns() ? filter.from_ns() : -INT64_MAX,
                                  filter.has_until_ns() ? filter.until_ns() : INT64_MAX));
  }
  return fmt::to_string(fmt::join(selects, " UNION ALL "));
}

internal::Statement statement_of(const Section& section, const v1::ReportRequest& request,
                                 uint32_t limit) {
  internal::Statement statement;
  statement.set_name(section.name);
  // In a request, 0 means the usual number of rows, so "all" is sent as the greatest limit.
  statement.set_limit(section.is_never_cut || limit == UINT32_MAX ? Section::kAll : limit);
  statement.set_sql(worst_first(section, statement.limit()));
  statement.set_by_column(request.by_column());
  statement.set_slice_times(slice_times(section, request.filter()));
  return statement;
}

Statements named_sections(const v1::ReportRequest& request) {
  Statements statements;
  for (const std::string& asked : request.sections()) {
    for (const std::string& name :
         request.for_people() ? all_sections().at(asked).companions : std::vector{asked}) {
      if (std::ranges::count(statements, name, &internal::Statement::name) > 0) continue;
      const Section& section = all_sections().at(name);
      const bool is_usual = request.for_people() && request.limit() == 0;
      statements.push_back(
          statement_of(section, request, is_usual ? section.usual_rows : request.limit()));
    }
  }
  return statements;
}

Statements default_report(const v1::ReportRequest& request) {
  Statements statements;
  for (const Section* section : all_sections().default_report()) {
    uint32_t limit = request.limit();
    std::string condition = section->default_if;
    if (request.for_people()) {
      if (!section->rows_at_a_glance) continue;
      // What is summed up in a line or a bar needs all of its rows.
      if (limit == 0 || section->rows_at_a_glance == Section::kAll)
        limit = *section->rows_at_a_glance;
      if (!section->glance_if.empty()) condition = section->glance_if;
    }
    statements.emplace_back(statement_of(*section, request, limit)).set_only_if(condition);
  }
  return statements;
}

}  // namespace

Statements report_statements(const v1::ReportRequest& request) {
  Statements statements = filter_statements(request.filter());
  std::ranges::move(request.sections().empty() ? default_report(request) : named_sections(request),
                    std::back_inserter(statements));
  return statements;
}

}  // namespace kernwire::server
