#include "server/web/site.h"

#include <fmt/format.h>

#include <list>

#include "common/os/host.h"
#include "common/os/log.h"
#include "server/web/api.h"
#include "server/web/guards.h"
#include "server/web/json.h"
#include "server/web/page_files.h"

namespace kernwire::web {
namespace {

constexpr std::string_view kApiPath = "/api/v1/";
constexpr size_t kMaxLocalPorts = 16;

http::Response failure(ErrorCode code, const std::string& message, bool is_api) {
  static const std::map<ErrorCode, std::pair<int, const char*>> kStatuses = {
      {ErrorCode::kCancelled, {400, "cancelled"}},
      {ErrorCode::kInvalid, {400, "invalid"}},
      {ErrorCode::kTimeout, {504, "timeout"}},
      {ErrorCode::kNotFound, {404, "not_found"}},
      {ErrorCode::kExists, {409, "exists"}},
      {ErrorCode::kDenied, {403, "denied"}},
      {ErrorCode::kExhausted, {429, "exhausted"}},
      {ErrorCode::kPrecondition, {409, "precondition"}},
      {ErrorCode::kInternal, {500, "internal"}},
      {ErrorCode::kUnavailable, {503, "unavailable"}},
      {ErrorCode::kUnauthenticated, {401, "unauthenticated"}}};
  if (code == ErrorCode::kInternal) log_line(message);
  const auto [status, name] = kStatuses.at(code);
  if (!is_api) return {.status = status, .body = "kernwire: " + message + "\n"};
  http::Response response{status, "application/json", error_json(name, message)};
  if (code == ErrorCode::kUnauthenticated) response.headers["WWW-Authenticate"] = "Bearer";
  return response;
}

// Empty if the address means every interface.
std::string host_of(const std::string& address) {
  const std::string host = address.substr(0, address.rfind(':'));
  return host == "0.0.0.0" || host == "[::]" ? "" : host;
}

std::optional<Url> parse_public_url(const std::string& text) {
  const auto url = Url::parse(text);
  if (url || text.empty()) return url;
  throw UsageError("'" + text + "' is no URL. Write --http-url like https://hub.example.org/.");
}

}  // namespace

class Site::Implementation {
 public:
  Implementation(server::Store& store, const server::Access& access, server::Collector& collector,
                 const SiteOptions& options, const std::string& grpc_address)
      : options_(options),
        public_url_(parse_public_url(options.public_url)),
        guards_({host_name(), host_of(options.address), host_of(grpc_address)}, public_url_),
        api_(store, access, collector) {
    if (options.address.empty()) return;
    const http::Server& server = listen(options.address);
    if (!has_tls() && !server.is_on_loopback() && !(public_url_ && public_url_->is_https)) {
      throw UsageError(fmt::format(
          "--http {} would send tokens and sessions over the network unencrypted. Give --http-cert "
          "and --http-key, or the address of a TLS proxy in front as --http-url https://HOST/, or "
          "serve on 127.0.0.1.",
          options.address));
    }
    log_line(fmt::format("serving the web page at {}://{}:{}/", has_tls() ? "https" : "http",
                         host_of(options.address).empty() ? host_name() : host_of(options.address),
                         server.port()));
  }

  v1::UiLink link(const server::Call& call, uint32_t port, const std::string& session) {
    v1::UiLink link;
    if (public_url_) {
      link.set_host(public_url_->host);
      link.set_port(public_url_->port);
      link.set_tls(public_url_->is_https);
    } else {
      link.set_host(options_.address.empty() ? "127.0.0.1" : host_of(options_.address));
      link.set_port(options_.address.empty() ? local_port(port) : servers_.front().port());
      link.set_tls(has_tls());
    }
    link.set_path(fmt::format("{}#code={}{}{}", public_url_ ? public_url_->path : "/",
                              api_.issue_code(call), session.empty() ? "" : "&session=", session));
    return link;
  }

  int64_t idle_ns() const { return api_.idle_ns(); }

 private:
  bool has_tls() const { return !options_.certificate_file.empty(); }

  const http::Server& listen(const std::string& address) {
    return servers_.emplace_back(
        http::ServerOptions{address, options_.certificate_file, options_.key_file},
        [this](http::Request& request) { return answer(request); });
  }

  // Ports that it serves already stay open, since pages may be using them.
  int local_port(uint32_t wanted) {
    const std::lock_guard lock(listening_);
    for (const http::Server& server : servers_) {
      if (wanted == 0 || std::cmp_equal(server.port(), wanted)) return server.port();
    }
    if (servers_.size() == kMaxLocalPorts) {
      throw Error(ErrorCode::kExhausted,
                  "the page is on too many ports already. Leave --port out, or run `kernwire "
                  "shutdown` first.");
    }
    return listen(fmt::format("127.0.0.1:{}", wanted)).port();
  }

  http::Response answer(const http::Request& request) {
    const bool is_api = request.path.starts_with(kApiPath);
    http::Response response;
    try {
      response = route(request, is_api);
    } catch (const Error& error) {
      response = failure(error.code(), error.what(), is_api);
    } catch (const std::exception& error) {
      response = failure(ErrorCode::kInternal, error.what(), is_api);
    }
    add_protective_headers(response);
    return response;
  }

  http::Response route(const http::Request& request, bool is_api) {
    guards_.check_host(request);
    if (is_api) guards_.check_same_origin(request);
    if (is_api ? request.method != "POST" : request.method != "GET" && request.method != "HEAD") {
      const std::string allowed = is_api ? "POST" : "GET, HEAD";
      http::Response refusal =
          failure(ErrorCode::kInvalid, "this path takes only " + allowed + ".", is_api);
      refusal.status = 405;
      refusal.headers["Allow"] = allowed;
      return refusal;
    }
    if (is_api) {
      return {.content_type = "application/json",
              .body = api_.call(request.path.substr(kApiPath.size()), request)};
    }
    if (auto file = page_file(request.path)) return *std::move(file);
    throw Error(ErrorCode::kNotFound, "there is nothing here. The page is at /.");
  }

  const SiteOptions options_;
  const std::optional<Url> public_url_;
  const Guards guards_;
  Api api_;
  std::mutex listening_;
  std::list<http::Server> servers_;
};

Site::Site(server::Store& store, const server::Access& access, server::Collector& collector,
           const SiteOptions& options, const std::string& grpc_address)
    : implementation_(
          std::make_shared<Implementation>(store, access, collector, options, grpc_address)) {
  collector.set_link_maker([weak = std::weak_ptr(implementation_)](const auto&... arguments) {
    if (const auto site = weak.lock()) return site->link(arguments...);
    throw Error(ErrorCode::kUnavailable, "the collector is stopping. Try again.");
  });
}

Site::~Site() = default;

int64_t Site::idle_ns() const {
  return implementation_->idle_ns();
}

}  // namespace kernwire::web
