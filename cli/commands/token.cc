#include "cli/collector/client.h"
#include "cli/commands/commands.h"
#include "cli/print/narrative.h"
#include "common/launch/run_spec.h"
#include "common/os/error.h"
#include "common/terminal/terminal.h"

namespace kernwire::cli {
namespace {

struct TokenOptions {
  std::string role, user, name, agent, id;
  int64_t lifetime = -1;
  Format format = Format::kTable;
};

int create(const Settings& settings, const TokenOptions& options) {
  if (options.role.empty())
    throw UsageError("a token needs a --role: read, write, run, agent or admin.");
  check_label("the user's name", options.user);
  check_label("the token's name", options.name);
  check_label("the agent's name", options.agent);
  if (options.lifetime == 0) throw UsageError("--expires needs a duration above 0, such as 30d.");
  v1::TokenInfo request;
  request.set_name(options.name);
  request.set_agent(options.agent);
  request.set_lifetime_ns(std::max<int64_t>(options.lifetime, 0));
  request.set_role(options.role);
  request.set_user(options.user);
  print_data(Client(settings).create_token(request).token() + "\n");
  return 0;
}

int list(const Settings& settings, const TokenOptions& options) {
  Table table{"tokens", {"id", "role", "user", "created_at_ns", "expires_at_ns", "name", "agent"}};
  const v1::TokenList tokens = Client(settings).list_tokens();
  for (const v1::TokenInfo& token : tokens.tokens()) {
    table.rows.push_back(
        {token.id(), token.role(), token.user(), token.created_at_ns(),
         token.lifetime_ns() > 0 ? Cell(token.created_at_ns() + token.lifetime_ns()) : Cell(),
         text_or_null(token.name()), text_or_null(token.agent())});
  }
  print_listing(table, options.format);
  return 0;
}

}  // namespace

void add_token(Command& root) {
  Command token = root.add("token", "Create, list and revoke a shared collector's tokens",
                           "kernwire token create --role run --user ada");
  auto& options = token.keep<TokenOptions>();

  Command creating = token.add("create", "Print a new token; it is shown only this once",
                               "kernwire token create --role run --user ada --expires 90d");
  creating.choice("--role", options.role, {"read", "write", "run", "agent", "admin"},
                  "The token's role, which decides what it may do");
  creating.text("--user", options.user, "NAME",
                "The user who will own the sessions that are made with the token");
  creating.text("--name", options.name, "NAME",
                "A name that says what the token is for, such as a laptop or a CI job");
  creating.duration("--expires", options.lifetime,
                    "How long the token works, such as 30d; by default, until it is revoked");
  creating.text(
      "--agent", options.agent, "NAME",
      "Make a token for this one agent; it replaces any token that has that agent's name");
  creating.on_run([&options](const Settings& settings) { return create(settings, options); });

  Command listing =
      token.add("list", "List the tokens, without their secrets", "kernwire token list");
  listing.format(options.format);
  listing.on_run([&options](const Settings& settings) { return list(settings, options); });

  Command revoking =
      token.add("revoke", "Make a token stop working", "kernwire token revoke 4hx2m8qa");
  revoking.required("ID", options.id, "The token's id or name, from `kernwire token list`");
  revoking.on_run([&options](const Settings& settings) {
    Client(settings).revoke_token(options.id);
    say("revoked token " + options.id + ".");
    return 0;
  });
}

}  // namespace kernwire::cli
