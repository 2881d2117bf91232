#pragma once

#include <functional>
#include <string>

#include "common/os/files.h"
#include "kernwire/internal/foreground.pb.h"

namespace grpc {
class ClientContext;
}

namespace kernwire {
class Connection;
}

namespace kernwire::agent {

// This host's own agent token. Many hosts may be given the same token, so each exchanges it once
// for a token that is valid only for its own name, and keeps that in `folder`.
class Credential {
 public:
  // Gives the context for one call, by which the owner can cancel it.
  using NewCall = std::function<grpc::ClientContext*(const Connection&)>;

  // `given` has the token that the agent was started with.
  Credential(internal::Endpoint given, std::string name, const fs::path& folder);

  // Returns the collector's endpoint with this host's own token, and enrols the host first if it
  // has none. Throws Error.
  const internal::Endpoint& obtain(const NewCall& new_call);
  // Advice to add to the error when the collector refuses this host's own token. It may be empty.
  std::string advice() const;

 private:
  internal::Endpoint with_token(const std::string& token) const;
  bool given_token_is_our_own(const NewCall& new_call) const;
  void enrol(const NewCall& new_call) const;

  const internal::Endpoint given_;
  const std::string name_;
  const fs::path saved_;
  // A new credential is written here before the collector hears of it, and is renamed once the
  // collector has accepted it. So a lost reply costs nothing, and a revoked credential is never
  // offered again.
  const fs::path proposed_ = fs::path(saved_).replace_extension(".proposed");
  internal::Endpoint own_;
};

}  // namespace kernwire::agent
