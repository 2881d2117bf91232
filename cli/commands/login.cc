#include "cli/collector/client.h"
#include "cli/commands/commands.h"
#include "common/os/error.h"
#include "common/rpc/token.h"
#include "common/terminal/terminal.h"
#include "common/text/text.h"
#include "common/values/address.h"

namespace kernwire::cli {
namespace {

struct LoginOptions {
  std::string server, token_file;
};

int logout(const Settings& settings) {
  say(settings.forget_login() ? "the login is forgotten; commands now use the local collector."
                              : "there was no saved login.");
  return 0;
}

int login(const Settings& settings, const LoginOptions& options) {
  if (options.server == "local") return logout(settings);
  internal::Endpoint endpoint;
  endpoint.set_address(normalise_addresses(options.server));
  std::string token = settings.environment().get("KERNWIRE_TOKEN");
  if (!options.token_file.empty()) {
    token = read_token_file(options.token_file);
  } else if (token.empty()) {
    token = read_answer("Token: ", true);
  }
  if (trim(token).empty()) {
    throw UsageError(
        "no token was given. Name its file with --token-file, or pipe it in. The collector's first "
        "token is admin.token in its --data folder.");
  }
  endpoint.set_token(Token::parse(token).text());
  const v1::Identity identity = Client(settings, endpoint).who_am_i();
  settings.save_login(endpoint);
  say("logged in to " + endpoint.address() + " as " + identity.user() + ", with the role " +
      identity.role() + ".");
  return 0;
}

}  // namespace

void add_login(Command& root) {
  Command command =
      root.add("login", "Log in to a shared collector with a token, and use it from now on",
               "kernwire login hub:7117 --token-file my.token");
  auto& options = command.keep<LoginOptions>();
  command.required("SERVER", options.server,
                   "The collector, as HOST:PORT; for a pool, several separated by commas");
  command.text("--token-file", options.token_file, "FILE",
               "The file that holds the token; without it, the token comes from KERNWIRE_TOKEN or "
               "else from stdin");
  command.on_run([&options](const Settings& settings) { return login(settings, options); });

  root.add("logout", "Forget the saved login", "kernwire logout").on_run(logout);
}

}  // namespace kernwire::cli
