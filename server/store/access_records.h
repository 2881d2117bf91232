#pragma once

#include <optional>
#include <string>
#include <vector>

#include "kernwire/v1/session.pb.h"
#include "server/store/sql_database.h"

namespace kernwire::server {

// The catalogue's tokens, agents' names and audit log, with the catalogue's own guarantees.
class AccessRecords {
 public:
  explicit AccessRecords(SqlDatabase& db) : db_(db) {}

  // A token that names an agent takes that name over.
  void add_token(const v1::TokenInfo& token, const std::string& secret_hash);
  std::optional<v1::TokenInfo> find_token(const std::string& secret_hash);
  std::vector<v1::TokenInfo> tokens();
  bool remove_token(const std::string& id);

  // Gives the name to `token`, unless another working token has it. Returns the id of the token
  // that has it now.
  std::string claim_agent_name(const std::string& name, const std::string& token);
  // Empty if none has.
  std::string token_of_agent(const std::string& name);

  void add_audit_entry(const v1::AuditEntry& entry);
  // Newest first, starting before `position`, which it then advances. An empty user means all.
  std::vector<v1::AuditEntry> audit_entries(const std::string& user, int64_t& position,
                                            int64_t limit);

 private:
  void give_name(const std::string& name, const std::string& token);

  SqlDatabase& db_;
};

}  // namespace kernwire::server
