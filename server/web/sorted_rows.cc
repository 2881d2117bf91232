#include "server/web/sorted_rows.h"

#include <fmt/format.h>

#include "common/text/text.h"
#include "server/analysis/reports.h"
#include "server/analysis/sections.h"
#include "server/analysis/worst_first.h"
#include "server/api/session_lookup.h"
#include "server/timeline/search.h"

namespace kernwire::web {
namespace {

constexpr std::string_view kTextsOfRow =
    "concat_ws(chr(10), UNPACK(if(typeof(COLUMNS(*)) = 'VARCHAR', COLUMNS(*)::VARCHAR, NULL)))";

std::string order_of(const v1::SortedRowsRequest& request) {
  // A line break could begin a `-- uses:` line, and a NUL would end the statement.
  if (printable(request.column()) != request.column())
    throw Error(ErrorCode::kInvalid, "the column's name holds a control character. Remove it.");
  std::string name;
  for (const char c : request.column()) name.append(c == '"' ? 2 : 1, c);
  return fmt::format(R"("{}" {} NULLS LAST)", name, request.descending() ? "DESC" : "ASC");
}

std::string sql_of(Section section, const v1::SortedRowsRequest& request) {
  const bool is_sorted = !request.column().empty();
  if (!section.tree.empty()) {
    // A row is shown only under its parent, so the upper levels are kept first.
    if (is_sorted) section.worst = section.tree + ", " + order_of(request);
    return server::worst_first(section, kMaxRows);
  }
  // Drop the section's own ORDER BY, which would sort every record in memory.
  if (is_sorted && !section.sliced_tables.empty())
    section.body.erase(section.body.rfind("ORDER BY"));
  std::string sql = fmt::format("{}FROM (\n{}\n)", section.header, section.body);
  if (!request.search().empty()) {
    sql += fmt::format(" WHERE contains(lower({}), lower({}))", kTextsOfRow,
                       timeline::literal(request.search()));
  }
  // The extra row shows whether the result was cut.
  if (is_sorted) sql += fmt::format(" ORDER BY {} LIMIT {}", order_of(request), kMaxRows + 1);
  return sql;
}

}  // namespace

void send_sorted_rows(server::Store& store, server::QueryRunner& queries, const server::Call& call,
                      const v1::SortedRowsRequest& request, const TableSink& sink) {
  const std::string session = server::look_up_session(store, call.caller, request.session()).id;
  v1::ReportRequest report;
  report.add_sections(request.section());
  *report.mutable_filter() = request.filter();
  report.set_limit(kMaxRows);
  std::vector<internal::Statement> statements = server::report_statements(report);
  internal::Statement& rows = statements.back();
  rows.set_sql(sql_of(server::all_sections().at(request.section()), request));
  // A sort must see all rows at once, so the section is not read in slices of time.
  if (!request.column().empty() && !rows.slice_times().empty())
    rows.set_slice_times("SELECT 0 WHERE false");
  queries.run({session}, statements, call.abandoned, sink, call.caller.user);
}

}  // namespace kernwire::web
