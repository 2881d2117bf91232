#include "common/clock.h"
#include "server/store/access_records.h"
#include "server/store/sqlite.h"

namespace kernwire::server {
namespace {

using Row = Sqlite::Row;

const std::string kSelectTokens =
    "SELECT id, role, user, created_at_ns, name, lifetime_ns, agent FROM tokens ";

v1::TokenInfo read_token(const Row& row) {
  v1::TokenInfo token;
  token.set_id(row.text(0));
  token.set_role(row.text(1));
  token.set_user(row.text(2));
  token.set_created_at_ns(row.integer(3));
  token.set_name(row.text(4));
  token.set_lifetime_ns(row.integer(5));
  token.set_agent(row.text(6));
  return token;
}

class SqliteAccessRecords final : public AccessRecords {
 public:
  SqliteAccessRecords(Sqlite& db, std::mutex& mutex) : db_(db), mutex_(mutex) {}

  void add_token(const v1::TokenInfo& token, const std::string& secret_hash) override {
    const std::lock_guard lock(mutex_);
    db_.transaction([&] {
      db_.run("INSERT INTO tokens VALUES (?, ?, ?, ?, ?, ?, ?, ?)", token.id(), secret_hash,
              token.role(), token.user(), token.created_at_ns(), token.name(), token.lifetime_ns(),
              token.agent());
      if (!token.agent().empty()) give_name(token.agent(), token.id());
    });
  }

  std::optional<v1::TokenInfo> find_token(const std::string& secret_hash) override {
    const std::lock_guard lock(mutex_);
    return first_of(db_.select(read_token, kSelectTokens + "WHERE secret_hash = ?", secret_hash));
  }

  std::vector<v1::TokenInfo> tokens() override {
    const std::lock_guard lock(mutex_);
    return db_.select(read_token, kSelectTokens + "ORDER BY created_at_ns");
  }

  bool remove_token(const std::string& id) override {
    const std::lock_guard lock(mutex_);
    return !db_.run("DELETE FROM tokens WHERE id = ? RETURNING 1", id).empty();
  }

  std::string claim_agent_name(const std::string& name, const std::string& token) override {
    const std::lock_guard lock(mutex_);
    if (std::string holder = holder_of(name); !holder.empty()) return holder;
    give_name(name, token);
    return token;
  }

  std::string token_of_agent(const std::string& name) override {
    const std::lock_guard lock(mutex_);
    return holder_of(name);
  }

  void add_audit_entry(const v1::AuditEntry& entry) override {
    const std::lock_guard lock(mutex_);
    db_.run("INSERT INTO audit VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)", entry.time_ns(), entry.user(),
            entry.token(), entry.peer(), entry.action(), entry.session(), entry.detail());
  }

  std::vector<v1::AuditEntry> audit_entries(const std::string& user, int64_t& position,
                                            int64_t limit) override {
    const std::lock_guard lock(mutex_);
    const auto read = [&position](const Row& row) {
      position = row.integer(0);
      v1::AuditEntry entry;
      entry.set_time_ns(row.integer(1));
      entry.set_user(row.text(2));
      entry.set_token(row.text(3));
      entry.set_peer(row.text(4));
      entry.set_action(row.text(5));
      entry.set_session(row.text(6));
      entry.set_detail(row.text(7));
      return entry;
    };
    return db_.select(
        read, "SELECT * FROM audit WHERE position < ? AND ? IN ('', user) ORDER BY 1 DESC LIMIT ?",
        position, user, limit);
  }

 private:
  void give_name(const std::string& name, const std::string& token) {
    db_.run("REPLACE INTO agent_names VALUES (?, ?)", name, token);
  }

  std::string holder_of(const std::string& name) {
    return first_of(
               db_.select(Row::first_text,
                          "SELECT id FROM agent_names n JOIN tokens ON token = id WHERE n.name "
                          "= ? AND (lifetime_ns = 0 OR created_at_ns + lifetime_ns > ?)",
                          name, realtime_ns()))
        .value_or("");
  }

  Sqlite& db_;
  std::mutex& mutex_;
};

}  // namespace

std::unique_ptr<AccessRecords> sqlite_access_records(Sqlite& db, std::mutex& mutex) {
  return std::make_unique<SqliteAccessRecords>(db, mutex);
}

}  // namespace kernwire::server
