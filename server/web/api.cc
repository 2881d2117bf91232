#include "server/web/api.h"

#include <fmt/format.h>

#include "common/rpc/token.h"
#include "common/text/text.h"
#include "server/web/json.h"
#include "server/web/section_info.h"
#include "server/web/sorted_rows.h"

namespace kernwire::web {
namespace {

using server::Call;
using server::Collector;
using server::Right;
using timeline::Timeline;

constexpr size_t kMaxRequestBytes = 2 << 20;
constexpr size_t kMaxSignInBytes = 16 << 10;
constexpr std::string_view kScheme = "Bearer ";

// No form on another site can send these types.
void require_type(const http::Request& request, const std::string& type) {
  const std::string given = request.header("content-type");
  if (trim(given.substr(0, given.find(';'))) == type) return;
  throw Error(ErrorCode::kInvalid, "this request needs the header `Content-Type: " + type + "`.");
}

template <typename Message>
Message read_json(const http::Request& request, size_t limit = kMaxRequestBytes) {
  require_type(request, "application/json");
  Message message;
  parse_json(request.body(limit), message);
  return message;
}

template <typename Request>
bool gives_one_table(const Request& request) {
  if constexpr (std::is_same_v<Request, v1::ReportRequest>) {
    return request.sections_size() == 1 && !request.for_people();
  }
  return std::is_same_v<Request, v1::QueryRequest>;
}

template <typename Owner, typename Request, typename Reply>
auto replying(Owner& owner, Reply (Owner::*method)(const Call&, const Request&)) {
  return [&owner, method](const Call& call, const http::Request& request) {
    return to_json((owner.*method)(call, read_json<Request>(request)));
  };
}

template <typename Request, typename Produce>
std::string tables_for(Request message, const Produce& produce) {
  // JSON has only rows.
  if constexpr (requires { message.by_column(); }) message.clear_by_column();
  return tables_json([&](const TableSink& sink) { produce(message, sink); },
                     gives_one_table(message));
}

template <typename Owner, typename Request>
auto replying(Owner& owner, void (Owner::*method)(const Call&, const Request&, const TableSink&)) {
  return [&owner, method](const Call& call, const http::Request& request) {
    return tables_for(read_json<Request>(request),
                      [&](const Request& message, const TableSink& sink) {
                        (owner.*method)(call, message, sink);
                      });
  };
}

std::string page_token_of(const http::Request& request) {
  const std::string header = request.header("authorization");
  return header.starts_with(kScheme) ? header.substr(kScheme.size()) : "";
}

// A page can ask only about its own calls.
std::string name_of_call(const http::Request& request, const google::protobuf::Message& message) {
  return fmt::format("{} {} {}", page_token_of(request), message.GetTypeName(),
                     message.SerializeAsString());
}

template <typename Request>
auto replying_with_progress(ProgressBoard& board, Collector& collector,
                            void (Collector::*method)(const Call&, const Request&,
                                                      const TableSink&)) {
  return [&board, &collector, method](const Call& call, const http::Request& request) {
    auto asked = read_json<Request>(request);
    const std::string name = name_of_call(request, asked);
    asked.set_with_progress(true);
    return tables_for(asked, [&](const Request& message, const TableSink& sink) {
      (collector.*method)(call, message, board.watch(name, sink));
    });
  };
}

template <typename Request>
auto telling_progress(ProgressBoard& board) {
  return [&board](const Call&, const http::Request& request) {
    v1::CallProgress reply;
    if (const auto share = board.share_of(name_of_call(request, read_json<Request>(request))))
      reply.set_share(*share);
    return to_json(reply);
  };
}

std::unique_ptr<Passes> passes_of(server::Store& store, const char* kind, int64_t lifetime_ns) {
  return store.has_peers() ? passes_in_catalogue(store.database(), kind, lifetime_ns)
                           : passes_in_memory(lifetime_ns);
}

}  // namespace

Api::Api(server::Store& store, const server::Access& access, Collector& collector)
    : access_(access),
      collector_(collector),
      timeline_(store, collector),
      importer_(store, collector),
      codes_(passes_of(store, "code", 300 * kSecond)),
      page_tokens_(passes_of(store, "page", kSecond * 7 * 24 * 3600)) {
  const auto sign_out = [this](const Call&, const http::Request& request) {
    page_tokens_->spend(page_token_of(request));
    return to_json(read_json<v1::Empty>(request));
  };
  const auto list_sections = [](const Call&, const http::Request& request) {
    read_json<v1::Empty>(request);
    return to_json(describe_sections());
  };
  const auto import = [this](const Call& call, const http::Request& request) {
    require_type(request, "application/octet-stream");
    return to_json(importer_.import(call, request));
  };
  const auto sorted_rows = [this, &store](const Call& call, const http::Request& request) {
    return tables_for(read_json<v1::SortedRowsRequest>(request),
                      [&](const v1::SortedRowsRequest& message, const TableSink& sink) {
                        send_sorted_rows(store, collector_.queries(), call, message, sink);
                      });
  };
  methods_ = {
      {"SignOut", {Right::kIdentify, sign_out}},
      {"WhoAmI", {Right::kIdentify, replying(*this, &Api::who_am_i)}},
      {"Import", {Right::kUpload, import}},
      {"ListSessions", {Right::kRead, replying(collector, &Collector::list_sessions)}},
      {"GetSession", {Right::kRead, replying(collector, &Collector::get_session)}},
      {"ListSections", {Right::kRead, list_sections}},
      {"Report", {Right::kRead, replying_with_progress(progress_, collector, &Collector::report)}},
      {"ReportProgress", {Right::kRead, telling_progress<v1::ReportRequest>(progress_)}},
      {"SortedRows", {Right::kRead, sorted_rows}},
      {"Query", {Right::kRead, replying(collector, &Collector::query)}},
      {"Diff", {Right::kRead, replying_with_progress(progress_, collector, &Collector::diff)}},
      {"DiffProgress", {Right::kRead, telling_progress<v1::DiffRequest>(progress_)}},
      {"KernelHistogram", {Right::kRead, replying(timeline_, &Timeline::histogram)}},
      {"TimelineTracks", {Right::kRead, replying(timeline_, &Timeline::tracks)}},
      {"TimelineView", {Right::kRead, replying(timeline_, &Timeline::view)}},
      {"TimelineEvent", {Right::kRead, replying(timeline_, &Timeline::event)}},
      {"TimelinePeers", {Right::kRead, replying(timeline_, &Timeline::peers)}},
      {"TimelineMatches", {Right::kRead, replying(timeline_, &Timeline::matches)}},
      {"TimelineSummary", {Right::kRead, replying(timeline_, &Timeline::summary)}},
      {"TimelineSearch", {Right::kRead, replying(timeline_, &Timeline::search)}},
  };
}

std::string Api::sign_in(const http::Request& request) {
  const auto credentials = read_json<v1::SignInRequest>(request, kMaxSignInBytes);
  std::optional<std::string> authorization;
  if (credentials.token().empty()) {
    authorization = codes_->spend(credentials.code());
  } else if (access_.is_local()) {
    // The local collector takes every caller for its owner, so it would accept any token.
    throw Error(ErrorCode::kUnauthenticated,
                "the local collector has no tokens. Run `kernwire ui` for a link.");
  } else {
    authorization = std::string(kScheme) + hex(Token::parse(credentials.token()).secret);
  }
  if (!authorization) {
    throw Error(
        ErrorCode::kUnauthenticated,
        "this link has been used, or is over 5 minutes old. Run `kernwire ui` for another.");
  }
  const server::Caller caller = access_.authorise(*authorization, Right::kRead);
  v1::SignedIn reply;
  reply.set_token(page_tokens_->issue(*authorization));
  reply.set_user(caller.user);
  reply.set_role(caller.role);
  last_active_ = monotonic_ns();
  return to_json(reply);
}

v1::PageIdentity Api::who_am_i(const Call& call, const v1::Empty& request) {
  const v1::Identity identity = collector_.who_am_i(call, request);
  v1::PageIdentity reply;
  reply.set_user(identity.user());
  reply.set_role(identity.role());
  reply.set_version(identity.version());
  reply.set_time_ns(identity.time_ns());
  reply.set_local(access_.is_local());
  reply.set_may_import(identity.role() != "read");
  return reply;
}

std::string Api::call(const std::string& name, const http::Request& request) {
  if (name == "SignIn") return sign_in(request);
  const auto authorization = page_tokens_->use(page_token_of(request));
  if (!authorization) {
    throw Error(ErrorCode::kUnauthenticated,
                "this page is not signed in, or the collector has restarted. Run `kernwire ui` for "
                "a link.");
  }
  const auto method = methods_.find(name);
  if (method == methods_.end()) {
    std::vector<std::string> names;
    names.reserve(methods_.size());
    for (const auto& known : methods_) names.push_back(known.first);
    throw Error(ErrorCode::kNotFound,
                fmt::format("there is no such method.{}", suggestion(name.substr(0, 100), names)));
  }
  const auto authorise = [&] { return access_.authorise(*authorization, method->second.right); };
  const Call call{.caller = authorise(),
                  .abandoned = request.abandoned,
                  .reauthorise = authorise,
                  .authorization = *authorization,
                  .peer = request.peer};
  ++calls_;
  const std::shared_ptr<void> leave(nullptr, [this](void*) {
    last_active_ = monotonic_ns();
    --calls_;
  });
  try {
    std::string reply = method->second.answer(call, request);
    collector_.counters().count_call(name, 0);
    return reply;
  } catch (const Error& error) {
    collector_.counters().count_call(name, static_cast<int>(error.code()));
    throw;
  }
}

}  // namespace kernwire::web
