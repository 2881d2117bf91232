#include "cli/collector/client.h"
#include "cli/commands/commands.h"
#include "cli/run/remote_run.h"
#include "common/terminal/terminal.h"
#include "common/text/text.h"

namespace kernwire::cli {
namespace {

struct LogsOptions {
  std::string session;
  bool follow = false;
};

// The length of the tab, line ending or colour sequence that the text begins with.
size_t harmless_control(std::string_view text) {
  if (text.find_first_of("\t\r\n") == 0) return 1;
  if (!text.starts_with("\033[")) return 0;
  const size_t end = text.find_first_not_of("0123456789;", 2);
  return end != std::string::npos && text[end] == 'm' ? end + 1 : 0;
}

// The output may be another user's, so any other control sequence is escaped.
std::string tamed(std::string_view output) {
  std::string safe;
  while (!output.empty()) {
    const size_t control = harmless_control(output.substr(0, 64));
    const size_t plain = std::min(output.find_first_of("\t\r\n\033", 1), output.size());
    safe +=
        control > 0 ? std::string(output.substr(0, control)) : printable(output.substr(0, plain));
    output.remove_prefix(control > 0 ? control : plain);
  }
  return safe;
}

int logs(const Settings& settings, const LogsOptions& options) {
  Client client(settings);
  v1::LogsRequest request;
  request.set_session(client.get_session(options.session).id());
  bool any = false;
  const auto print = [&any](const v1::Output& output) {
    const int fd = output.is_stderr() ? STDERR_FILENO : STDOUT_FILENO;
    write_all(fd, isatty(fd) != 0 ? tamed(output.data()) : output.data(), "the output");
    any = true;
  };
  if (options.follow) {
    follow_output(client, request.session(), print);
  } else {
    client.read_logs(
        request, [&](const v1::LogsReply& reply) { std::ranges::for_each(reply.output(), print); });
  }
  if (!any) {
    say("session " + request.session() +
        " has no output. Either its program has printed nothing, or it ran without --on, --ssh or "
        "--detach, so its output was not stored.");
  }
  return 0;
}

}  // namespace

void add_logs(Command& root) {
  Command command = root.add("logs", "Print the output of a remote or detached run",
                             "kernwire logs last --follow");
  auto& options = command.keep<LogsOptions>();
  command.session(options.session);
  command.flag("--follow,-f", options.follow, "Go on until the run ends");
  command.on_run([&options](const Settings& settings) { return logs(settings, options); });
}

}  // namespace kernwire::cli
