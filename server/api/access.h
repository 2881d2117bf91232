#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "common/os/files.h"
#include "server/store/catalogue.h"

namespace kernwire::server {

enum class Right {
  kIdentify,
  kRead,
  kUpload,
  kChangeSessions,
  kLaunch,
  kEnrol,
  kAttend,
  kAdminister
};

struct Caller {
  std::string user;
  std::string role;
  std::string token_id;
  std::string agent;  // the name that an agent's token serves; empty for one that only enrols

  bool is_admin() const { return role == "admin"; }
  // For Catalogue::Filter. An admin sees private sessions too.
  std::string viewer() const { return is_admin() ? "" : user; }
  // The identity that a source is bound to. Agents share user names, so an agent's identity is its
  // token.
  std::string identity() const { return role == "agent" ? "token:" + token_id : "user:" + user; }
};

// Who is calling, and what they may do. Thread-safe.
class Access {
 public:
  // With no authority, this is the local collector. Only its owner can reach its socket, so every
  // caller is that user, and an admin.
  Access(Catalogue& catalogue, std::optional<std::string> authority_der);

  bool is_local() const { return !authority_der_; }
  // `authorization` is the call's header. Throws Error.
  Caller authorise(std::string_view authorization, Right right) const;

  v1::CreatedToken create_token(const v1::TokenInfo& wanted) const;
  v1::CreatedToken create_token(const std::string& role, const std::string& user,
                                const std::string& name = {}) const;
  // Makes the token for one agent's name, from the secret that its host chose. Empty if that token
  // exists already. Throws Error if the name is taken. Call it in the transaction "agent names".
  std::optional<v1::TokenInfo> enrol(const Caller& caller, const v1::Enrolment& enrolment) const;
  // False if there is none of that id.
  bool revoke_token(const std::string& id) const;
  // Learns of the tokens that other collectors have revoked.
  void forget_revoked_tokens() const;
  // Throws Error if the name is another token's, or this token is for another name.
  void claim_agent_name(const Caller& caller, const std::string& name) const;
  // Makes an admin token and writes it there, unless the file exists. True if it did.
  bool write_admin_token(const fs::path& path, const std::string& name = {}) const;

 private:
  v1::TokenInfo add_token(v1::TokenInfo wanted, const std::string& secret) const;
  std::optional<v1::TokenInfo> find_token(const std::string& secret) const;

  AccessRecords& records_;
  std::optional<std::string> authority_der_;
  std::string local_user_;
  // Guards the tokens in memory. Every message of every stream is checked, and must not wait for
  // the catalogue's disk.
  mutable std::mutex mutex_;
  mutable std::map<std::string, v1::TokenInfo> known_tokens_;  // by hash
  mutable uint64_t revocations_ = 0;
};

// Throws Error unless the caller owns the session or is an admin.
void require_owner(const Caller& caller, const SessionRecord& session, const std::string& action);

}  // namespace kernwire::server
