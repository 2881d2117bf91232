#include "server/api/access.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/clock.h"
#include "common/error.h"
#include "common/host.h"
#include "common/ids.h"
#include "common/run_spec.h"
#include "common/text.h"
#include "common/token.h"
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
    case Right::kAttend:
      return {"serve as an agent", {"agent"}};
    case Right::kAdminister:
      break;
  }
  return {"administer the collector", {"admin"}};
}

}  // namespace

Access::Access(Catalogue& catalogue, std::optional<std::string> authority_der)
    : catalogue_(catalogue), authority_der_(std::move(authority_der)), local_user_(user_name()) {}

Caller Access::authorise(std::string_view authorization, Right right) const {
  if (is_local()) return {local_user_, "admin", ""};
  constexpr std::string_view kScheme = "Bearer ";
  const auto token =
      authorization.starts_with(kScheme)
          ? catalogue_.find_token(sha256_hex(std::string(authorization.substr(kScheme.size()))))
          : std::nullopt;
  if (!token) {
    throw Error(ErrorCode::kUnauthenticated,
                "the collector does not know this token; it may have been revoked. Ask its "
                "administrator for one from `kernwire token create`.");
  }
  const Rule rule = rule_for(right);
  if (std::ranges::count(rule.roles, token->role()) == 0) {
    throw Error(ErrorCode::kDenied,
                fmt::format("a token of the role '{}' may not {}. Use one from `kernwire token "
                            "create --role {}`.",
                            token->role(), rule.action, rule.roles.front()));
  }
  return {token->user(), token->role(), token->id()};
}

v1::CreatedToken Access::create_token(const std::string& role, const std::string& user) const {
  if (is_local()) {
    throw Error(ErrorCode::kPrecondition,
                "the local collector has no tokens, since only you can reach it. Start "
                "kernwire-server, and `kernwire login` to it with its admin.token.");
  }
  if (std::ranges::count(kRoles, role) == 0) {
    throw Error(ErrorCode::kInvalid,
                fmt::format("'{}' is no role.{} The roles are: {}.", role, suggestion(role, kRoles),
                            fmt::join(kRoles, ", ")));
  }
  check_label("the user's name", user);
  const Token token{random_bytes(kSecretBytes), *authority_der_};
  v1::CreatedToken created;
  created.set_token(token.text());
  v1::TokenInfo& info = *created.mutable_info();
  info.set_id(new_session_id());
  info.set_role(role);
  // With no name, it is a user of its own, and so owns nobody else's sessions.
  info.set_user(user.empty() ? role + "-" + info.id() : user);
  info.set_created_at_ns(realtime_ns());
  catalogue_.add_token({info, sha256_hex(hex(token.secret))});
  return created;
}

bool Access::write_admin_token(const fs::path& path) const {
  if (fs::exists(path)) return false;
  const v1::CreatedToken created = create_token("admin", "admin");
  try {
    write_file_atomically(path, created.token() + "\n");
  } catch (const Error&) {
    catalogue_.remove_token(created.info().id());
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
