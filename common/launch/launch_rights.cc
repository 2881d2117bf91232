#include "common/launch/launch_rights.h"

#include <fmt/format.h>

#include <algorithm>
#include <vector>

#include "common/text/text.h"

namespace kernwire {

std::optional<std::string> launch_refusal(const v1::Agent& agent, const std::string& user,
                                          bool is_admin) {
  if (std::ranges::count(agent.allowed_users(), user) > 0) return std::nullopt;
  if (agent.programs_can_read_token()) {
    if (is_admin) return std::nullopt;
    return fmt::format(
        "programs on the agent {} could read its token, so it takes launches only from admins and "
        "the users in its --allow-user. Ask whoever runs it to add --allow-user {}, or to start it "
        "as root with --user, and a token file that only root can read (chmod 600).",
        agent.name(), shell_quote(user));
  }
  if (agent.allowed_users().empty()) return std::nullopt;
  return fmt::format(
      "the agent {} does not let {} launch on it. Ask whoever runs it to add --allow-user {}.",
      agent.name(), user, shell_quote(user));
}

std::string who_may_launch(const v1::Agent& agent) {
  std::vector<std::string> who(agent.allowed_users().begin(), agent.allowed_users().end());
  if (agent.programs_can_read_token()) who.insert(who.begin(), "admins");
  return who.empty() ? "all" : fmt::format("{}", fmt::join(who, ", "));
}

}  // namespace kernwire
