#include "server/pool/postgres_connection.h"

#include <fmt/format.h>
#include <libpq-fe.h>
#include <poll.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <map>

#include "common/os/clock.h"
#include "common/text/text.h"
#include "server/pool/system_library.h"

namespace kernwire::server {
namespace {

using Value = SqlDatabase::Value;

// A collector that stalls in a transaction loses it, and so frees its locks, well before those who
// wait for them give up.
constexpr int64_t kPatience = 30 * kSecond;
constexpr const char* kSettings =
    "SET idle_in_transaction_session_timeout = '10s'; SET statement_timeout = '25s';"
    "SET client_min_messages = error; SET bytea_output = hex;"
    "SET default_transaction_isolation = 'read committed';"
    // Commits must be durable, since agents delete what we say is stored.
    "SELECT set_config('synchronous_commit', 'on', false) "
    "WHERE current_setting('synchronous_commit') = 'off'";
// For hashtextextended(), and EXECUTE FUNCTION in triggers.
constexpr int kOldestServer = 11;

enum Type : Oid { kUnknown = 0, kBytea = 17, kInt8 = 20, kInt4 = 23, kText = 25, kNumeric = 1700 };

struct Libpq {
  const SystemLibrary library{"libpq.so.5",
                              "--catalogue needs PostgreSQL's client library. Install libpq5, or "
                              "your distribution's package of it."};
  KERNWIRE_IMPORT(PQclear);
  KERNWIRE_IMPORT(PQconnectdbParams);
  KERNWIRE_IMPORT(PQconninfoFree);
  KERNWIRE_IMPORT(PQconninfoParse);
  KERNWIRE_IMPORT(PQconsumeInput);
  KERNWIRE_IMPORT(PQerrorMessage);
  KERNWIRE_IMPORT(PQfinish);
  KERNWIRE_IMPORT(PQflush);
  KERNWIRE_IMPORT(PQfreemem);
  KERNWIRE_IMPORT(PQftype);
  KERNWIRE_IMPORT(PQgetResult);
  KERNWIRE_IMPORT(PQgetisnull);
  KERNWIRE_IMPORT(PQgetvalue);
  KERNWIRE_IMPORT(PQisBusy);
  KERNWIRE_IMPORT(PQnfields);
  KERNWIRE_IMPORT(PQntuples);
  KERNWIRE_IMPORT(PQresultErrorField);
  KERNWIRE_IMPORT(PQresultStatus);
  KERNWIRE_IMPORT(PQsendQuery);
  KERNWIRE_IMPORT(PQsendQueryParams);
  KERNWIRE_IMPORT(PQserverVersion);
  KERNWIRE_IMPORT(PQsetnonblocking);
  KERNWIRE_IMPORT(PQsocket);
  KERNWIRE_IMPORT(PQstatus);
  KERNWIRE_IMPORT(PQunescapeBytea);
};

const Libpq& pq() {
  static const Libpq kFunctions;
  return kFunctions;
}

using Result = std::unique_ptr<PGresult, void (*)(PGresult*)>;

// In our statements, every question mark is a parameter.
std::string with_dollars(std::string_view sql) {
  std::string text;
  int next = 1;
  for (size_t i = 0; i < sql.size(); ++i) {
    if (sql[i] != '?') {
      text += sql[i];
      continue;
    }
    const bool is_numbered = i + 1 < sql.size() && sql[i + 1] >= '1' && sql[i + 1] <= '9';
    text += is_numbered ? "$" : fmt::format("${}", next++);
  }
  return text;
}

// PostgreSQL's text is UTF-8 with no NUL.
std::string storable(std::string text) {
  std::ranges::replace(text, '\0', '\xFF');
  return valid_utf8(text);
}

Value value_at(const PGresult* result, int row, int column) {
  if (pq().PQgetisnull(result, row, column) != 0) return std::nullopt;
  const char* text = pq().PQgetvalue(result, row, column);
  const Oid type = pq().PQftype(result, column);
  if (type == kInt8 || type == kInt4 || type == kNumeric) return parse_integer(text);
  if (type != kBytea) return std::string(text);
  size_t size = 0;
  const std::unique_ptr<unsigned char, void (*)(void*)> bytes(
      pq().PQunescapeBytea(reinterpret_cast<const unsigned char*>(text), &size), pq().PQfreemem);
  if (!bytes) throw std::bad_alloc();
  return SqlDatabase::Blob{{reinterpret_cast<const char*>(bytes.get()), size}};
}

[[noreturn]] void throw_fault(const PGresult* result) {
  const char* state = pq().PQresultErrorField(result, PG_DIAG_SQLSTATE);
  const char* message = pq().PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);
  if (state == nullptr || message == nullptr)
    throw PostgresConnection::Lost("the connection was lost");
  const std::string_view code = state;
  if (code == "25006") throw PostgresConnection::ReadOnly(message);
  if (code == "40001" || code == "40P01") {
    throw PostgresConnection::Conflict(
        ErrorCode::kExhausted, fmt::format("the catalogue is busy ({}). Try again.", message));
  }
  // Cancelled, as by statement_timeout, and lock_timeout. Other statements may well succeed.
  if (code == "57014" || code == "55P03") {
    throw Error(ErrorCode::kTimeout,
                fmt::format("PostgreSQL stopped a statement of the catalogue ({}). Try again, and "
                            "look in pg_stat_activity for what holds it up.",
                            message));
  }
  // The SQLSTATE classes for a lost connection, a stalled transaction, lack of resources, an
  // operator's action and a system error.
  for (const char* kind : {"08", "25", "53", "57", "58"}) {
    if (code.starts_with(kind)) throw PostgresConnection::Lost(message);
  }
  throw Error(ErrorCode::kInternal, std::string("cannot use the catalogue: ") + message);
}

}  // namespace

// Uses an environment variable, which libpq ranks last. A connection parameter would override the
// user's service file.
void PostgresConnection::prefer_writable_servers() {
  setenv("PGTARGETSESSIONATTRS", "read-write", 0);  // NOLINT(concurrency-mt-unsafe)
}

std::string PostgresConnection::describe(const std::string& url) {
  const bool is_url = url.starts_with("postgresql://") || url.starts_with("postgres://");
  // libpq's own complaint would repeat the password.
  const std::unique_ptr<PQconninfoOption, void (*)(PQconninfoOption*)> options(
      is_url ? pq().PQconninfoParse(url.c_str(), nullptr) : nullptr,
      [](PQconninfoOption* parsed) { pq().PQconninfoFree(parsed); });
  std::map<std::string, std::string> found;
  for (const PQconninfoOption* at = options.get(); at != nullptr && at->keyword != nullptr; ++at) {
    if (at->val != nullptr) found[at->keyword] = at->val;
  }
  // With an @ or / unescaped, a part of the password is read as the address.
  const std::string place = fmt::format(
      "{}{}{}/{}", found["host"], found["port"].empty() ? "" : ":", found["port"], found["dbname"]);
  if (!options || place.find('@') != std::string::npos) {
    throw UsageError(
        "--catalogue is not a URL like postgresql://USER@HOST:5432/DATABASE. Give the password in "
        "PGPASSWORD, or percent-encode it.");
  }
  return place;
}

PostgresConnection::PostgresConnection(const std::string& url)
    : connection_(nullptr, pq().PQfinish) {
  // The URL, passed as dbname, overrides the keywords before it.
  const std::array<const char*, 5> keywords = {"connect_timeout", "fallback_application_name",
                                               "dbname", "client_encoding", nullptr};
  const std::array<const char*, 5> values = {"5", "kernwire", url.c_str(), "UTF8", nullptr};
  connection_.reset(pq().PQconnectdbParams(keywords.data(), values.data(), 1));
  if (pq().PQstatus(connection_.get()) != CONNECTION_OK) fail();
  if (const int major = pq().PQserverVersion(connection_.get()) / 10000; major < kOldestServer) {
    throw Error(ErrorCode::kPrecondition,
                fmt::format("the catalogue needs PostgreSQL {} or newer, and {} is on version {}. "
                            "Upgrade that server.",
                            kOldestServer, describe(url), major));
  }
  pq().PQsetnonblocking(connection_.get(), 1);
  script(kSettings);
}

void PostgresConnection::fail() const {
  // Each host that was tried has a line, and hints are indented.
  std::vector<std::string> causes = split(pq().PQerrorMessage(connection_.get()), '\n');
  std::erase_if(causes, [](const std::string& line) { return line.starts_with('\t'); });
  throw Lost(fmt::format("{}", fmt::join(causes, "; ")));
}

bool PostgresConnection::is_open() const {
  pollfd readable{pq().PQsocket(connection_.get()), POLLIN, 0};
  return readable.fd >= 0 && poll(&readable, 1, 0) == 0;
}

void PostgresConnection::wait_for_answer(int64_t deadline) {
  for (;;) {
    const int unsent = pq().PQflush(connection_.get());
    if (unsent < 0) fail();
    if (unsent == 0 && pq().PQisBusy(connection_.get()) == 0) return;
    if (monotonic_ns() > deadline) throw Lost("it does not answer");
    pollfd ready{pq().PQsocket(connection_.get()), POLLIN, 0};
    if (unsent > 0) ready.events |= POLLOUT;
    poll(&ready, 1, 1000);
    if (pq().PQconsumeInput(connection_.get()) == 0) fail();
  }
}

void PostgresConnection::read_results(bool was_sent,
                                      const std::function<void(const SqlDatabase::Row&)>& on_row) {
  if (!was_sent) fail();
  const int64_t deadline = monotonic_ns() + kPatience;
  // Read all results first, so that the connection is idle whatever is thrown.
  std::vector<Result> results;
  for (;;) {
    wait_for_answer(deadline);
    Result result(pq().PQgetResult(connection_.get()), pq().PQclear);
    if (!result) break;
    results.push_back(std::move(result));
  }
  for (const Result& result : results) {
    if (pq().PQresultStatus(result.get()) == PGRES_FATAL_ERROR) throw_fault(result.get());
    SqlDatabase::Row row{SqlDatabase::Values(pq().PQnfields(result.get()))};
    for (int i = 0; i < pq().PQntuples(result.get()); ++i) {
      for (int column = 0; column < std::ssize(row.values); ++column)
        row.values[column] = value_at(result.get(), i, column);
      on_row(row);
    }
  }
}

void PostgresConnection::script(const std::string& sql) {
  read_results(pq().PQsendQuery(connection_.get(), sql.c_str()) != 0,
               [](const SqlDatabase::Row&) {});
}

void PostgresConnection::execute(std::string_view sql, const SqlDatabase::Values& parameters,
                                 const std::function<void(const SqlDatabase::Row&)>& on_row) {
  const size_t count = parameters.size();
  std::vector<std::string> texts(count);
  std::vector<const char*> data(count);
  std::vector<Oid> types(count, kUnknown);
  std::vector<int> lengths(count);
  std::vector<int> is_binary(count);
  for (size_t i = 0; i < count; ++i) {
    if (const auto* blob = std::get_if<SqlDatabase::Blob>(&parameters[i])) {
      types[i] = kBytea;
      data[i] = blob->bytes.data();
      lengths[i] = static_cast<int>(blob->bytes.size());
      is_binary[i] = 1;
    } else if (const auto* text = std::get_if<std::string>(&parameters[i])) {
      types[i] = kText;
      data[i] = (texts[i] = storable(*text)).c_str();
    } else if (const auto& number = std::get<std::optional<int64_t>>(parameters[i])) {
      types[i] = kInt8;
      data[i] = (texts[i] = std::to_string(*number)).c_str();
    }
  }
  read_results(
      pq().PQsendQueryParams(connection_.get(), with_dollars(sql).c_str(), static_cast<int>(count),
                             types.data(), data.data(), lengths.data(), is_binary.data(), 0) != 0,
      on_row);
}

}  // namespace kernwire::server
