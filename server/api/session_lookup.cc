#include "server/api/session_lookup.h"

#include <fmt/format.h>

#include "common/os/error.h"
#include "common/text/text.h"
#include "common/values/units.h"
#include "server/fleet/session_state.h"

namespace kernwire::server {
namespace {

// How many sessions back from the newest, if the reference is of that kind.
std::optional<int64_t> steps_back(const std::string& reference) {
  if (reference.empty() || reference == "last") return 0;
  if (!reference.starts_with("last~")) return std::nullopt;
  const auto steps = parse_integer(reference.substr(5));
  return steps && *steps >= 0 ? steps : std::nullopt;
}

std::string find_id(Catalogue& catalogue, const Caller& caller, const std::string& reference) {
  if (const auto steps = steps_back(reference)) {
    const auto own = catalogue.session_ids({.owner = caller.user});
    if (*steps < std::ssize(own)) return own[*steps];
    throw Error(ErrorCode::kNotFound,
                own.empty()
                    ? "you have no session here yet. Make one with `kernwire run -- ./app`, "
                      "or name one that `kernwire sessions` lists."
                    : fmt::format("there is no {}: you have only {}.", reference,
                                  counted(std::ssize(own), "session")));
  }
  std::vector<std::string> ids =
      catalogue.session_ids({.id_prefix = reference, .viewer = caller.viewer()});
  if (ids.size() == 1 && ids.front() == reference) return reference;
  if (const auto named = catalogue.session_ids({.name = reference, .viewer = caller.viewer()});
      !named.empty())
    return named.front();
  if (ids.size() == 1) return ids.front();
  if (ids.size() > 1) {
    ids.resize(std::min<size_t>(ids.size(), 8));
    throw Error(ErrorCode::kInvalid,
                fmt::format("several sessions' ids begin with '{}' ({}). Give more of the id.",
                            reference, fmt::join(ids, ", ")));
  }
  std::vector<std::string> known = catalogue.session_names(caller.viewer());
  std::ranges::move(catalogue.session_ids({.viewer = caller.viewer()}), std::back_inserter(known));
  known.emplace_back("last");
  throw Error(ErrorCode::kNotFound,
              fmt::format("there is no session '{}'.{} `kernwire sessions` lists them.",
                          reference.substr(0, 200), suggestion(reference, known)));
}

}  // namespace

SessionRecord look_up_session(Store& store, const Caller& caller, const std::string& reference) {
  const std::string id = find_id(store.catalogue(), caller, reference);
  if (auto session = store.session(id)) return std::move(*session);
  throw Error(ErrorCode::kNotFound, "session " + id + " has just been removed.");
}

void keep_only_launch(SessionRecord& session, const std::string& launch) {
  if (launch.empty()) return;
  std::erase_if(session.sources,
                [&](const SourceRecord& source) { return !is_of_launch(source, launch); });
  if (session.sources.empty())
    throw Error(ErrorCode::kNotFound, "session " + session.id + " has no launch of that id.");
}

}  // namespace kernwire::server
