#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "kernwire/v1/session.pb.h"

namespace kernwire::server {

class Sqlite;

// The catalogue's tokens, agents' names and audit log, with the catalogue's own guarantees.
class AccessRecords {
 public:
  virtual ~AccessRecords() = default;

  // A token that names an agent takes that name over.
  virtual void add_token(const v1::TokenInfo& token, const std::string& secret_hash) = 0;
  virtual std::optional<v1::TokenInfo> find_token(const std::string& secret_hash) = 0;
  virtual std::vector<v1::TokenInfo> tokens() = 0;
  virtual bool remove_token(const std::string& id) = 0;

  // The id of the token that has the name. It is this one, unless another that still works has it.
  virtual std::string claim_agent_name(const std::string& name, const std::string& token) = 0;
  // Empty if none has.
  virtual std::string token_of_agent(const std::string& name) = 0;

  virtual void add_audit_entry(const v1::AuditEntry& entry) = 0;
  // Newest first, from before `position`, which it moves. An empty user means all.
  virtual std::vector<v1::AuditEntry> audit_entries(const std::string& user, int64_t& position,
                                                    int64_t limit) = 0;
};

std::unique_ptr<AccessRecords> sqlite_access_records(Sqlite& db, std::mutex& mutex);

}  // namespace kernwire::server
