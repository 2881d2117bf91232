#include <csignal>

#include "common/error.h"
#include "common/host.h"
#include "server/api/collector.h"

namespace kernwire::server {

v1::Identity Collector::who_am_i(const Call& call, const v1::Empty&) {
  v1::Identity identity;
  identity.set_user(call.caller.user);
  identity.set_role(call.caller.role);
  identity.set_version(std::string(version()));
  identity.set_time_ns(realtime_ns());
  return identity;
}

v1::CreatedToken Collector::create_token(const Call&, const v1::TokenInfo& request) {
  return access_.create_token(request.role(), request.user());
}

v1::TokenList Collector::list_tokens(const Call&, const v1::Empty&) {
  v1::TokenList list;
  for (v1::TokenInfo& token : store_.catalogue().tokens()) *list.add_tokens() = std::move(token);
  return list;
}

v1::Empty Collector::revoke_token(const Call&, const v1::TokenInfo& request) {
  if (store_.catalogue().remove_token(request.id())) return {};
  throw Error(ErrorCode::kNotFound, "no token has that id. `kernwire token list` shows the ids.");
}

v1::Empty Collector::shutdown(const Call&, const v1::Empty&) {
  if (!access_.is_local()) {
    throw Error(ErrorCode::kPrecondition,
                "only the local collector can be stopped this way. Send kernwire-server SIGTERM.");
  }
  kill(getpid(), SIGINT);
  return {};
}

}  // namespace kernwire::server
