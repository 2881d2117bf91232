#include "server/fleet/session_state.h"

#include <algorithm>
#include <set>

namespace kernwire::server {
namespace {

// The first failure is the session's status, since it may have caused the others.
bool says_more(const SourceRecord& a, const SourceRecord& b) {
  return a.end->exit_code() != 0 && (b.end->exit_code() == 0 || a.active_at_ns < b.active_at_ns);
}

}  // namespace

bool is_of_launch(const SourceRecord& source, const std::string& launch) {
  return source.launch == launch || source.id == launch;
}

v1::Session describe_session(const SessionRecord& record, const LiveSources& live) {
  v1::Session session;
  session.set_id(record.id);
  session.set_name(record.name);
  session.set_owner(record.owner);
  session.set_job(record.job);
  session.set_is_private(record.is_private);
  session.set_sources(std::ssize(record.sources));
  session.set_command(record.command);
  session.set_started_at_ns(record.origin_ns);
  session.mutable_tags()->insert(record.tags.begin(), record.tags.end());

  bool running = false;
  bool interrupted = false;
  bool cancelled = false;
  bool all_ended = true;
  int64_t duration = 0;
  const SourceRecord* decisive = nullptr;
  int64_t last_end = 0;
  std::set<std::string> hosts;
  for (const SourceRecord& source : record.sources) {
    session.set_kernels(session.kernels() + source.kernels);
    session.set_stored_bytes(session.stored_bytes() + source.bytes);
    if (hosts.insert(source.host).second) session.add_hosts(source.host);
    if (source.header) {
      if (session.format().empty()) session.set_format(source.header->imported().format());
      session.mutable_environment()->insert(source.header->environment().begin(),
                                            source.header->environment().end());
    }
    if (!source.end) {
      all_ended = false;
      if (session.trouble().empty()) session.set_trouble(live.trouble(source.id));
      (live.is_live(source) ? running : interrupted) = true;
      continue;
    }
    interrupted = interrupted || source.end->interrupted();
    cancelled = cancelled || source.end->cancelled();
    duration = std::max(duration, source.end->time_ns() - record.origin_ns);
    if (source.end->has_exit_code() && (decisive == nullptr || says_more(source, *decisive)))
      decisive = &source;
    if (source.active_at_ns < last_end) continue;
    last_end = source.active_at_ns;
    session.set_last_source(source.id);
  }
  const int32_t exit_code = decisive != nullptr ? decisive->end->exit_code() : 0;
  if (exit_code != 0) cancelled = decisive->end->cancelled();
  if (all_ended) session.set_duration_ns(duration);
  if (all_ended && decisive != nullptr) session.set_exit_code(exit_code);
  session.set_state(running          ? "running"
                    : interrupted    ? "interrupted"
                    : cancelled      ? "cancelled"
                    : exit_code != 0 ? "failed"
                                     : "finished");
  return session;
}

}  // namespace kernwire::server
