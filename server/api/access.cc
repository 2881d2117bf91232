#include "server/api/access.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "common/launch/run_spec.h"
#include "common/os/clock.h"
#include "common/os/error.h"
#include "common/os/host.h"
#include "common/os/ids.h"
#include "common/rpc/token.h"
#include "common/text/text.h"
#include "common/values/units.h"
#include "server/api/certificates.h"

namespace kernwire::server {
namespace {

constexpr size_t kSecretBytes = 24;
const std::vector<std::string> kRoles = {"read", "write", "run", "agent", "admin"};

struct Rule {
  const char* action;
  std::vector<std::string> roles;
};

Rule rule_for(Right right) {
  switch (right) {
    case Right::kIdentify:
      return {"connect", kRoles};
    case Right::kRead:
      return {"read sessions", {"read", "write", "run", "admin"}};
    case Right::kUpload:
      return {"add records", {"write", "run", "agent", "admin"}};
    case Right::kChangeSessions:
      return {"change sessions", {"write", "run", "admin"}};
    case Right::kLaunch:
      return {"launch programs", {"run", "admin"}};
    case Right::kEnrol:
    case Right::kAttend:
      return {"serve as an agent", {"agent"}};
    case Right::kAdminister:
      break;
  }
  return {"administer the collector", {"admin"}};
}

}  // namespace

Access::Access(Catalogue& catalogue, std::optional<std::string> authority_der)
    : records_(catalogue.access()),
      authority_der_(std::move(authority_der)),
      local_user_(user_name()) {}

std::optional<v1::TokenInfo> Access::find_token(const std::string& secret) const {
  const std::string hash = sha256_hex(secret);
  std::unique_lock lock(mutex_);
  if (const auto known = known_tokens_.find(hash); known != known_tokens_.end())
    return known->second;
  const uint64_t revocations = revocations_;
  lock.unlock();
  auto token = records_.find_token(hash);
  lock.lock();
  if (token && revocations == revocations_) known_tokens_[hash] = *token;
  return token;
}

Caller Access::authorise(std::string_view authorization, Right right) const {
  if (is_local()) return {local_user_, "admin", ""};
  constexpr std::string_view kScheme = "Bearer ";
  const auto token = authorization.starts_with(kScheme)
                         ? find_token(std::string(authorization.substr(kScheme.size())))
                         : std::nullopt;
  if (!token) {
    throw Error(ErrorCode::kUnauthenticated,
                "the collector does not know this token; it may have been revoked. Ask its "
                "administrator for one from `kernwire token create`.");
  }
  const int64_t age = realtime_ns() - token->created_at_ns();
  if (token->lifetime_ns() > 0 && age >= token->lifetime_ns()) {
    throw Error(
        ErrorCode::kUnauthenticated,
        fmt::format("this token expired {} ago. Ask the collector's administrator for a new "
                    "one from `kernwire token create`.",
                    format_duration(age - token->lifetime_ns())));
  }
  const Rule rule = rule_for(right);
  if (std::ranges::count(rule.roles, token->role()) == 0) {
    throw Error(ErrorCode::kDenied,
                fmt::format("a token of the role '{}' may not {}. Use one from `kernwire token "
                            "create --role {}`.",
                            token->role(), rule.action, rule.roles.front()));
  }
  if (token->role() == "agent" && token->agent().empty() && right != Right::kIdentify &&
      right != Right::kEnrol) {
    throw Error(
        ErrorCode::kDenied,
        "this agent token is shared by several hosts, so it can only be exchanged for a host's own "
        "token. kernwire-agent does that when it starts. If yours did not, upgrade it.");
  }
  return {token->user(), token->role(), token->id(), token->agent()};
}

v1::CreatedToken Access::create_token(const std::string& role, const std::string& user,
                                      const std::string& name) const {
  v1::TokenInfo wanted;
  wanted.set_role(role);
  wanted.set_user(user);
  wanted.set_name(name);
  return create_token(wanted);
}

v1::CreatedToken Access::create_token(const v1::TokenInfo& wanted) const {
  const std::string& role = wanted.role();
  if (is_local()) {
    throw Error(ErrorCode::kPrecondition,
                "the local collector has no tokens, since only you can reach it. Start "
                "kernwire-server, and `kernwire login` to it with its admin.token.");
  }
  if (std::ranges::count(kRoles, role) == 0) {
    throw Error(ErrorCode::kInvalid,
                fmt::format("'{}' is not a role.{} The roles are: {}.", role,
                            suggestion(role, kRoles), fmt::join(kRoles, ", ")));
  }
  check_label("the user's name", wanted.user());
  check_label("the token's name", wanted.name());
  check_label("the agent's name", wanted.agent());
  if (!wanted.agent().empty() && role != "agent")
    throw Error(ErrorCode::kInvalid, "--agent is only for a token of --role agent.");
  if (wanted.lifetime_ns() < 0 || wanted.lifetime_ns() > int64_t{1} << 60)
    throw Error(ErrorCode::kInvalid, "the token's lifetime is out of range.");
  const Token token{random_bytes(kSecretBytes), *authority_der_};
  v1::CreatedToken created;
  created.set_token(token.text());
  *created.mutable_info() = add_token(wanted, token.secret);
  return created;
}

v1::TokenInfo Access::add_token(v1::TokenInfo wanted, const std::string& secret) const {
  wanted.set_id(new_session_id());
  // A token with no user name gets a user of its own, so that it owns nobody else's sessions.
  if (wanted.user().empty()) wanted.set_user(wanted.role() + "-" + wanted.id());
  wanted.set_created_at_ns(realtime_ns());
  records_.add_token(wanted, sha256_hex(hex(secret)));
  return wanted;
}

std::optional<v1::TokenInfo> Access::enrol(const Caller& caller,
                                           const v1::Enrolment& enrolment) const {
  const std::string& name = enrolment.agent();
  const auto earlier = records_.find_token(sha256_hex(hex(enrolment.secret())));
  if (earlier && earlier->agent() == name) return std::nullopt;
  if (earlier || enrolment.secret().size() != kSecretBytes) {
    throw Error(ErrorCode::kInvalid,
                fmt::format("an enrolment needs a secret of {} new random bytes.", kSecretBytes));
  }
  // A store may have given the name to the shared token itself, before hosts had their own.
  const std::string holder = records_.token_of_agent(name);
  if (!holder.empty() && holder != caller.token_id) {
    throw Error(ErrorCode::kDenied,
                fmt::format("the agent name '{}' belongs to another token. If this host had that "
                            "token and lost it, have an admin run `kernwire token revoke {}`, and "
                            "start again. Otherwise use another --name.",
                            name, holder));
  }
  v1::TokenInfo wanted;
  wanted.set_role("agent");
  wanted.set_user(caller.user);
  wanted.set_name(name);
  wanted.set_agent(name);
  return add_token(wanted, enrolment.secret());
}

bool Access::revoke_token(const std::string& id) const {
  const bool existed = records_.remove_token(id);
  const std::lock_guard lock(mutex_);
  ++revocations_;
  known_tokens_.clear();
  return existed;
}

void Access::forget_revoked_tokens() const {
  std::set<std::string> ids;
  for (const v1::TokenInfo& token : records_.tokens()) ids.insert(token.id());
  const std::lock_guard lock(mutex_);
  std::erase_if(known_tokens_, [&](const auto& known) { return !ids.contains(known.second.id()); });
}

void Access::claim_agent_name(const Caller& caller, const std::string& name) const {
  if (caller.agent != name) {
    throw Error(
        ErrorCode::kDenied,
        fmt::format("this token is for the agent '{0}', and not '{1}'. Start it with --name {0}.",
                    caller.agent, name));
  }
  const std::string holder = records_.claim_agent_name(name, caller.token_id);
  if (holder == caller.token_id) return;
  throw Error(
      ErrorCode::kDenied,
      fmt::format("the agent name '{0}' belongs to another token ({1}). Use another --name, "
                  "or a token from `kernwire token create --role agent --agent {2}`.",
                  name, holder, shell_quote(name)));
}

bool Access::write_admin_token(const fs::path& path, const std::string& name) const {
  if (fs::exists(path)) return false;
  const v1::CreatedToken created = create_token("admin", "admin", name);
  try {
    write_file_atomically(path, created.token() + "\n");
  } catch (const Error&) {
    revoke_token(created.info().id());
    throw;
  }
  return true;
}

void require_owner(const Caller& caller, const SessionRecord& session, const std::string& action) {
  if (caller.is_admin() || caller.user == session.owner) return;
  throw Error(ErrorCode::kDenied,
              fmt::format("session {} belongs to {}; only they or an admin can {}.", session.id,
                          session.owner, action));
}

}  // namespace kernwire::server
