#include "cli/collector/client.h"
#include "cli/commands/commands.h"
#include "cli/print/narrative.h"
#include "common/text/text.h"

namespace kernwire::cli {
namespace {

struct AuditOptions {
  std::string user;
  int64_t limit = 100;
  Format format = Format::kTable;
};

int list_entries(const Settings& settings, const AuditOptions& options) {
  v1::AuditRequest request;
  request.set_user(valid_utf8(options.user));
  request.set_limit(options.limit);
  Table table{"audit", {"logged_at_ns", "user", "token", "peer", "action", "session", "detail"}};
  Client(settings).read_audit(request, [&table](const v1::AuditEntry& entry) {
    table.rows.push_back({entry.time_ns(), text_or_null(entry.user()), text_or_null(entry.token()),
                          text_or_null(entry.peer()), entry.action(), text_or_null(entry.session()),
                          entry.detail()});
  });
  print_listing(table, options.format, {"logged_at_ns", "user", "action", "session", "detail"});
  return 0;
}

}  // namespace

void add_audit(Command& root) {
  Command command = root.add("audit", "List who launched, cancelled and removed what, newest first",
                             "kernwire audit --user ada --limit 20");
  auto& options = command.keep<AuditOptions>();
  command.text("--user", options.user, "NAME", "List only what this user did");
  command.count("--limit", options.limit,
                "List at most this many entries; by default 100, and 0 for all");
  command.format(options.format);
  command.on_run([&options](const Settings& settings) { return list_entries(settings, options); });
}

}  // namespace kernwire::cli
