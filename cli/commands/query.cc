#include "cli/arguments/session_reference.h"
#include "cli/collector/client.h"
#include "cli/commands/commands.h"
#include "common/os/error.h"
#include "common/terminal/terminal.h"
#include "common/text/text.h"

namespace kernwire::cli {
namespace {

struct QueryOptions {
  std::string sql, engine, step;
  std::vector<std::string> sessions;
  bool all = false;
  Format format = Format::kTable;
};

int query(const Settings& settings, const QueryOptions& options) {
  if (options.all && !options.sessions.empty()) {
    throw UsageError("--all and --session both choose the sessions. Give one of them.");
  }
  if (valid_utf8(options.sql) != options.sql) {
    throw UsageError("the statement is not UTF-8 text. Convert it.");
  }
  v1::QueryRequest request;
  request.set_sql(options.sql);
  request.set_all(options.all);
  request.set_engine(options.engine);
  request.set_step(valid_utf8(options.step));
  request.set_by_column(true);
  OpenSessions sessions(settings, options.sessions);
  if (options.engine == "trino" && sessions.is_kept_here()) {
    throw UsageError(
        "Trino reads only sessions on the shared collector. Leave out --engine, or `kernwire "
        "import` the file.");
  }
  for (const std::string& session : sessions.references()) request.add_sessions(session);
  TablesWriter writer(options.format, false, print_data);
  sessions.client().query(request, [&](const v1::TablePart& part) { writer.add(part); });
  writer.finish();
  return 0;
}

}  // namespace

void add_query(Command& root) {
  Command command =
      root.add("query", "Run one read-only SQL statement on sessions",
               "kernwire query \"SELECT short_name, count(*) FROM kernels GROUP BY ALL\"");
  auto& options = command.keep<QueryOptions>();
  command.required("SQL", options.sql, "One SELECT, in the engine's dialect; try SHOW TABLES");
  command.texts("--session", options.sessions, "SESSION",
                "A session or profile file; by default, `last`");
  command.flag("--all", options.all, "Read every session");
  command.choice(
      "--engine", options.engine, {"duckdb", "trino"},
      "The SQL engine; by default, DuckDB. Trino works only on a pool that is set up for it");
  command.text("--step", options.step, "PATTERN",
               "The range or kernel that marks each step (iteration), for the tables `steps` and "
               "`step_work`");
  command.format(options.format);
  command.on_run([&options](const Settings& settings) { return query(settings, options); });
}

}  // namespace kernwire::cli
