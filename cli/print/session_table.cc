#include "cli/print/session_table.h"

#include "cli/print/narrative.h"

namespace kernwire::cli {

Table session_table(const std::vector<v1::Session>& sessions) {
  Table table{"sessions",
              {"session", "name", "owner", "job", "state", "started_at", "started_at_ns",
               "duration_ns", "exit_code", "kernels", "hosts", "tags", "environment", "command",
               "private", "stored_bytes"}};
  for (const v1::Session& session : sessions) {
    table.rows.push_back({session.id(), text_or_null(session.name()), session.owner(),
                          text_or_null(session.job()), session.state(),
                          utc_time(session.started_at_ns()), session.started_at_ns(),
                          session.has_duration_ns() ? Cell(session.duration_ns()) : Cell(),
                          session.has_exit_code() ? Cell(int64_t{session.exit_code()}) : Cell(),
                          session.kernels(), Words(session.hosts().begin(), session.hosts().end()),
                          Pairs(session.tags().begin(), session.tags().end()),
                          Pairs(session.environment().begin(), session.environment().end()),
                          session.command(), session.is_private(), session.stored_bytes()});
  }
  return table;
}

}  // namespace kernwire::cli
