#include <algorithm>

#include "common/os/error.h"
#include "server/analysis/diff/diff.h"
#include "server/analysis/filter.h"
#include "server/api/collector.h"
#include "server/api/session_lookup.h"
#include "server/fleet/session_state.h"

namespace kernwire::server {
namespace {

std::string run_before(Store& store, const Caller& caller, const LiveSources& live,
                       const SessionRecord& session) {
  const std::vector<std::string> ids =
      store.catalogue().session_ids({.owner = session.owner, .viewer = caller.viewer()});
  for (auto id = std::ranges::find(ids, session.id); id != ids.end(); ++id) {
    const auto earlier = *id == session.id ? std::nullopt : store.session(*id);
    if (earlier && earlier->command == session.command &&
        describe_session(*earlier, live).state() != "running") {
      return *id;
    }
  }
  throw Error(ErrorCode::kNotFound,
              "there is no earlier run of the same command as session " + session.id +
                  ". Name the one to compare it with, as in: kernwire diff last~1");
}

}  // namespace

void Collector::diff(const Call& call, const v1::DiffRequest& request,
                     const Emit<v1::TablePart>& emit) {
  const SessionRecord candidate = look_up_session(store_, call.caller, request.candidate());
  const std::string base = request.base().empty()
                               ? run_before(store_, call.caller, live_, candidate)
                               : look_up_session(store_, call.caller, request.base()).id;
  std::vector<std::string> ids = {base};
  if (candidate.id != base) ids.push_back(candidate.id);
  const auto fail_over =
      request.has_fail_over() ? std::optional(request.fail_over()) : std::nullopt;
  std::vector<internal::Statement> statements = common_step_statements(request.step());
  std::ranges::move(diff_statements(base, candidate.id, fail_over), std::back_inserter(statements));
  queries_.run(ids, statements, call.abandoned, emit, call.caller.user, request.with_progress());
}

}  // namespace kernwire::server
