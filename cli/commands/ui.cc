#include <fmt/format.h>

#include "cli/arguments/session_reference.h"
#include "cli/collector/browser.h"
#include "cli/commands/commands.h"
#include "common/os/error.h"
#include "common/terminal/terminal.h"
#include "common/text/text.h"

namespace kernwire::cli {
namespace {

struct UiOptions {
  std::string session;
  int64_t port = 0;
  bool no_browser = false;
};

std::string url_of(const v1::UiLink& link) {
  const bool has_usual_port = link.port() == (link.tls() ? 443 : 80);
  return fmt::format("{}://{}{}{}", link.tls() ? "https" : "http", link.host(),
                     has_usual_port ? "" : fmt::format(":{}", link.port()), link.path());
}

std::string forwarding_advice(const v1::UiLink& link, int64_t near_port,
                              const Environment& environment) {
  const std::vector<std::string> connection = split(environment.get("SSH_CONNECTION"), ' ');
  const bool has_odd_port = connection.size() == 4 && connection[3] != "22";
  const std::string line =
      fmt::format("ssh -L {} -N {}{}",
                  shell_quote(fmt::format("{}:{}:{}", near_port, link.host(), link.port())),
                  has_odd_port ? "-p " + shell_quote(connection[3]) + " " : "",
                  shell_quote(user_name() + "@" + host_name()));
  if (link.host() == "127.0.0.1" && near_port == link.port())
    return "To reach the page from your own machine, first run this on that machine:\n  " + line;
  v1::UiLink forwarded = link;
  forwarded.set_host("127.0.0.1");
  forwarded.set_port(near_port);
  return fmt::format("If your own machine can't reach it, run this there:\n  {}\nand open {}", line,
                     url_of(forwarded));
}

int ui(const Settings& settings, const UiOptions& options) {
  if (options.port > 65535) throw UsageError("--port must be from 1 to 65535.");
  OpenSessions opened(settings, {options.session});
  Client& client = opened.client();
  v1::UiRequest request;
  request.set_port(options.port);
  request.set_session(opened.references().front());
  const auto new_link = [&] {
    v1::UiLink link = client.open_ui(request);
    const std::string address = client.address();
    if (link.host().empty()) link.set_host(address.substr(0, address.rfind(':')));
    return link;
  };
  const v1::UiLink link = new_link();
  print_data(printable(url_of(link)) + "\n");

  const Environment& environment = settings.environment();
  std::string advice = "The link signs one browser in, within 5 minutes.";
  if (is_ssh_login(environment)) {
    constexpr int64_t kFirstFreePort = 1024;
    constexpr int64_t kSparePort = 7118;
    const int64_t near_port = options.port > 0               ? options.port
                              : link.port() < kFirstFreePort ? kSparePort
                                                             : link.port();
    advice += " " + forwarding_advice(link, near_port, environment);
  } else if (options.port > 0 && options.port != link.port()) {
    advice += " A shared collector chooses its own port.";
  }
  say(advice);
  const std::string browser = browser_program(environment);
  if (browser.empty() || options.no_browser) return 0;
  try {
    // With a link of its own, so that the printed one stays good.
    open_in_browser(browser, url_of(new_link()), environment);
  } catch (const Error& error) {
    say(std::string("no browser was opened: ") + error.what());
  }
  return 0;
}

}  // namespace

void add_ui(Command& root) {
  Command command =
      root.add("ui", "Print a link to the web page, and open it in a browser", "kernwire ui last");
  auto& options = command.keep<UiOptions>();
  command.text("SESSION", options.session, "",
               "A session or profile file to open; by default, the list of sessions");
  command.count("--port", options.port,
                "The port on which the local collector serves the page; by default, any free one");
  command.flag("--no-browser", options.no_browser, "Only print the link");
  command.on_run([&options](const Settings& settings) { return ui(settings, options); });
}

}  // namespace kernwire::cli
