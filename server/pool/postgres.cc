#include "server/pool/postgres.h"

namespace kernwire::server {
namespace {

// Migration N takes the pool's format from version N - 1 to N.
const std::map<std::string, std::string> kMigrations = {
#include "pool_migrations.inc"
};

constexpr size_t kMostConnections = 12;
constexpr int kMostAttempts = 4;
// After a failure, all who were waiting fail at once, and not each after a timeout.
constexpr int64_t kRestAfterFailure = 500 * kMillisecond;

}  // namespace

Postgres::Postgres(const std::string& url)
    : url_(url), outage_("its catalogue, PostgreSQL at " + PostgresConnection::describe(url)) {
  try {
    idle_.push_back(std::make_unique<PostgresConnection>(url));
  } catch (const PostgresConnection::Lost& lost) {
    throw Error(ErrorCode::kUnavailable,
                fmt::format("cannot connect to PostgreSQL at {} ({}). Check --catalogue and the "
                            "password, and that the database exists.",
                            PostgresConnection::describe(url), lost.what()));
  }
  transaction("schema", [this] { migrate(); });
}

void Postgres::migrate() {
  script("CREATE TABLE IF NOT EXISTS kernwire_format (version BIGINT PRIMARY KEY)");
  const int64_t found = run("SELECT max(version) FROM kernwire_format").front();
  if (found > std::ssize(kMigrations)) {
    throw Error(ErrorCode::kPrecondition,
                fmt::format("the catalogue has format version {}, and this Kernwire knows only up "
                            "to {}. Upgrade Kernwire.",
                            found, kMigrations.size()));
  }
  for (int64_t next = found + 1; next <= std::ssize(kMigrations); ++next) {
    try {
      script(kMigrations.at(std::to_string(next)));
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kInternal) throw;
      throw Error(ErrorCode::kPrecondition,
                  error.what() + std::string(". Give --catalogue a database that is Kernwire's "
                                             "alone, and a role that owns it."));
    }
    insert("kernwire_format", {{next}});
  }
}

PostgresConnection* Postgres::connection_in_use() {
  const std::lock_guard lock(mutex_);
  const auto found = in_use_.find(std::this_thread::get_id());
  return found == in_use_.end() ? nullptr : found->second;
}

// Null if there is a place for a new one.
std::unique_ptr<PostgresConnection> Postgres::take_connection() {
  std::unique_lock lock(mutex_);
  one_is_free_.wait(lock, [this] { return in_use_.size() < kMostConnections; });
  if (const std::string trouble = outage_.trouble(kRestAfterFailure); !trouble.empty()) {
    one_is_free_.notify_one();
    throw OutageError(trouble);
  }
  in_use_[std::this_thread::get_id()] = nullptr;
  while (!idle_.empty()) {
    std::unique_ptr<PostgresConnection> connection = std::move(idle_.back());
    idle_.pop_back();
    if (connection->is_open()) return connection;
  }
  return nullptr;
}

void Postgres::with_connection(int attempts, const Work& work) {
  if (PostgresConnection* own = connection_in_use()) return work(*own);
  for (int left = attempts - 1;; --left) {
    try {
      attempt(work);
      return outage_.note_success();
    } catch (const PostgresConnection::Conflict&) {
      if (left == 0) throw;
    } catch (const PostgresConnection::ReadOnly& refusal) {
      // A new connection finds the new primary.
      if (left == 0) throw outage_.note_failure(refusal.what());
    } catch (const PostgresConnection::Lost& lost) {
      throw outage_.note_failure(lost.what());
    }
  }
}

void Postgres::attempt(const Work& work) {
  const int64_t losses = losses_;
  std::unique_ptr<PostgresConnection> connection = take_connection();
  const std::shared_ptr<void> give_back(nullptr, [&](void*) {
    const std::lock_guard lock(mutex_);
    in_use_.erase(std::this_thread::get_id());
    if (!connection) {
      // The idle connections have most likely been lost too, and each would cost a timeout.
      idle_.clear();
      ++losses_;
    } else if (losses == losses_) {
      idle_.push_back(std::move(connection));
    }
    one_is_free_.notify_one();
  });
  try {
    if (!connection) connection = std::make_unique<PostgresConnection>(url_);
    {
      const std::lock_guard lock(mutex_);
      in_use_[std::this_thread::get_id()] = connection.get();
    }
    work(*connection);
  } catch (const PostgresConnection::Lost&) {
    connection.reset();
    throw;
  }
}

void Postgres::script(const std::string& sql) {
  with_connection(kMostAttempts, [&](PostgresConnection& connection) { connection.script(sql); });
}

void Postgres::execute(std::string_view sql, const Values& parameters,
                       const std::function<void(const Row&)>& on_row) {
  with_connection(kMostAttempts, [&](PostgresConnection& connection) {
    connection.execute(sql, parameters, on_row);
  });
}

void Postgres::within(const char* begin, int attempts, const std::function<void()>& work) {
  if (connection_in_use() != nullptr) return work();
  with_connection(attempts, [&](PostgresConnection& connection) {
    connection.script(begin);
    try {
      work();
    } catch (const PostgresConnection::Lost&) {
      throw;
    } catch (...) {
      connection.script("ROLLBACK");
      throw;
    }
    connection.script("COMMIT");
  });
}

void Postgres::transaction(const std::string& subject, const std::function<void()>& work) {
  within("BEGIN", kMostAttempts, [&] {
    run("SELECT pg_advisory_xact_lock(hashtextextended(?, 0))", "kernwire " + subject);
    work();
  });
}

void Postgres::at_one_moment(const std::function<void()>& work) {
  // Only one attempt, since callers gather rows as they go and can't start again.
  within("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY", 1, work);
}

}  // namespace kernwire::server
