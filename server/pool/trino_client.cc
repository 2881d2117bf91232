#include "server/pool/trino_client.h"

#include <fmt/format.h>
#include <rapidjson/document.h>
#include <rapidjson/pointer.h>

#include <algorithm>
#include <cstdlib>
#include <thread>

#include "common/os/clock.h"
#include "common/os/error.h"
#include "common/text/text.h"
#include "common/values/units.h"

namespace kernwire::server {
namespace {

using Json = rapidjson::Value;

// How long one request is tried again. Trino gives up on a silent client after five minutes.
constexpr int64_t kPatienceSeconds = 60;
constexpr int64_t kShortestPause = 100 * kMillisecond;
constexpr int64_t kLongestPause = 2 * kSecond;
constexpr size_t kPartBytes = 256 << 10;
// Numbers stay as their digits, so that none is rounded.
constexpr unsigned kParsing =
    rapidjson::kParseNumbersAsStringsFlag | rapidjson::kParseIterativeFlag;

const Json& at(const Json& value, const std::string& pointer) {
  static const Json kNothing;
  const Json* found = rapidjson::Pointer(pointer.c_str()).Get(value);
  return found == nullptr ? kNothing : *found;
}

std::string string_of(const Json& value) {
  return value.IsString() ? std::string(value.GetString(), value.GetStringLength()) : "";
}

// Lists and maps as DuckDB writes them.
std::string text_of(const Json& value) {
  if (value.IsNull()) return "NULL";
  if (value.IsBool()) return value.GetBool() ? "true" : "false";
  if (value.IsString()) return string_of(value);
  std::vector<std::string> parts;
  if (value.IsArray()) {
    for (const Json& each : value.GetArray()) parts.push_back(text_of(each));
    return fmt::format("[{}]", fmt::join(parts, ", "));
  }
  for (const auto& entry : value.GetObject())
    parts.push_back(string_of(entry.name) + "=" + text_of(entry.value));
  return fmt::format("{{{}}}", fmt::join(parts, ", "));
}

void set_value(v1::Value& value, const std::string& type, const Json& given) {
  if (given.IsNull()) return;
  if (given.IsBool()) return value.set_boolean(given.GetBool());
  std::string text = text_of(given);
  if (type == "double" || type == "real") return value.set_real(std::strtod(text.c_str(), nullptr));
  if (type == "bigint" || type == "integer" || type == "smallint" || type == "tinyint" ||
      type == "decimal") {
    const auto integer = parse_integer(text);
    return integer ? value.set_integer(*integer) : value.set_decimal(text);
  }
  if (type == "timestamp" && text.find('.') != std::string::npos) {
    text.erase(text.find_last_not_of('0') + 1);
    if (text.ends_with('.')) text.pop_back();
  }
  value.set_text(valid_utf8(text));
}

// Turns the pages of one result into table parts.
class ResultReader {
 public:
  explicit ResultReader(std::function<void(const v1::TablePart&)> emit) : emit_(std::move(emit)) {}

  void add(const Json& page) {
    if (const Json& columns = at(page, "/columns"); columns.IsArray() && types_.empty()) {
      for (const Json& column : columns.GetArray()) {
        part_.add_columns(valid_utf8(string_of(at(column, "/name"))));
        types_.push_back(string_of(at(column, "/typeSignature/rawType")));
      }
    }
    const Json& rows = at(page, "/data");
    if (!rows.IsArray()) return;
    for (const Json& values : rows.GetArray()) {
      if (!values.IsArray() || values.Size() != types_.size())
        throw Error(ErrorCode::kInternal, "Trino sent a row that does not match its columns.");
      v1::Row& row = *part_.add_rows();
      for (unsigned i = 0; i < values.Size(); ++i)
        set_value(*row.add_values(), types_[i], values[i]);
      bytes_ += row.ByteSizeLong();
      if (bytes_ >= kPartBytes) flush();
    }
  }

  void flush() {
    emit_(part_);
    part_.Clear();
    bytes_ = 0;
  }

 private:
  const std::function<void(const v1::TablePart&)> emit_;
  std::vector<std::string> types_;
  v1::TablePart part_;
  size_t bytes_ = 0;
};

[[noreturn]] void throw_fault(const Json& error) {
  const std::string kind = string_of(at(error, "/errorType"));
  const ErrorCode code = string_of(at(error, "/errorName")) == "PERMISSION_DENIED"
                             ? ErrorCode::kDenied
                         : kind == "USER_ERROR"             ? ErrorCode::kInvalid
                         : kind == "INSUFFICIENT_RESOURCES" ? ErrorCode::kExhausted
                                                            : ErrorCode::kPrecondition;
  throw Error(code, "Trino says: " + string_of(at(error, "/message")));
}

// A gateway in front of Trino answers so, and the protocol asks for the request to be sent again.
bool is_busy(const HttpClient::Reply& reply) {
  return reply.status == 429 || (reply.status >= 502 && reply.status <= 504);
}

void wait_until(int64_t time_ns, const std::function<void()>& check) {
  while (monotonic_ns() < time_ns) {
    std::this_thread::sleep_for(std::chrono::nanoseconds(kShortestPause));
    check();
  }
}

}  // namespace

TrinoClient::TrinoClient(const TrinoOptions& options)
    : url_(HttpClient::parse_url(options.url, "--trino")),
      http_({.user = login_, .password = options.password, .ca_file = options.ca_file}) {}

std::string TrinoClient::describe_failure(const HttpClient::Reply& reply) const {
  if (reply.status == 0) {
    return fmt::format(
        "the collector can't reach Trino at {} ({}). Check that it runs, and the collector's "
        "--trino and --trino-ca.",
        url_.base, reply.failure);
  }
  if (reply.status == 401) {
    return fmt::format(
        "Trino at {} does not take the collector's password for the user {}. Check the collector's "
        "--trino-password-file or TRINO_PASSWORD, and that Trino has the settings of "
        "deploy/trino/.",
        url_.base, login_);
  }
  if (is_busy(reply)) {
    return fmt::format(
        "Trino at {} is busy or down (HTTP status {}). Try again {}.", url_.base, reply.status,
        reply.retry_after_seconds > 0 ? fmt::format("in {} s", reply.retry_after_seconds)
                                      : std::string("later"));
  }
  return fmt::format(
      "{} does not answer as Trino does (HTTP status {}). Check the collector's --trino, and that "
      "Trino has not restarted.",
      url_.base, reply.status);
}

rapidjson::Document TrinoClient::fetch_page(const HttpClient::Request& request,
                                            const std::function<void()>& check) {
  check();
  std::optional<int64_t> first_failed_at;
  for (int64_t pause = kShortestPause;; pause = std::min(2 * pause, kLongestPause)) {
    const HttpClient::Reply reply = http_.send(request);
    rapidjson::Document page;
    if (reply.is_success() &&
        !page.Parse<kParsing>(reply.body.data(), reply.body.size()).HasParseError() &&
        at(page, "/id").IsString()) {
      return page;
    }
    // Trino keeps a page until the next is asked for, so asking again loses and repeats no row.
    // Without a stated length, a reply that was cut shows only as JSON that does not parse.
    const bool was_cut = request.method == "GET" && (reply.status == 0 || page.HasParseError());
    const int64_t now = monotonic_ns();
    if (!first_failed_at) first_failed_at = now;
    const int64_t asked = std::min(reply.retry_after_seconds, kPatienceSeconds + 1) * kSecond;
    const int64_t next_at = now + std::max(pause, asked);
    if ((!was_cut && !is_busy(reply)) || next_at > *first_failed_at + kPatienceSeconds * kSecond)
      throw Error(ErrorCode::kPrecondition, describe_failure(reply));
    wait_until(next_at, check);
  }
}

void TrinoClient::run(const std::string& user, const std::string& sql,
                      const std::function<void()>& check,
                      const std::function<void(const v1::TablePart&)>& on_part) {
  const std::vector<std::string> headers = {"X-Trino-User: " + user,
                                            "X-Trino-Source: kernwire",
                                            "X-Trino-Catalog: kernwire",
                                            "X-Trino-Schema: public",
                                            "X-Trino-Time-Zone: UTC",
                                            "X-Trino-Client-Capabilities: PARAMETRIC_DATETIME",
                                            "Content-Type: text/plain; charset=utf-8"};
  std::string next;
  const std::shared_ptr<void> cancel(nullptr, [&](void*) {
    if (!next.empty()) http_.send({"DELETE", next, headers});
  });
  ResultReader result(on_part);
  for (HttpClient::Request request{"POST", url_.base + "/v1/statement", headers, sql};;
       request = {"GET", next, headers}) {
    const rapidjson::Document page = fetch_page(request, check);
    // Use only its path. Behind a proxy, Trino may not know its own address, and we send a
    // password.
    const std::string uri = string_of(at(page, "/nextUri"));
    const size_t path = uri.find("/v1/statement/");
    next = path == std::string::npos ? "" : url_.base + uri.substr(path);
    if (page.HasMember("error")) throw_fault(page["error"]);
    result.add(page);
    if (uri.empty()) return result.flush();
    if (next.empty()) throw Error(ErrorCode::kInternal, "Trino named a page that is not its own.");
  }
}

}  // namespace kernwire::server
