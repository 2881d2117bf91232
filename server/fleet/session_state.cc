#include "server/fleet/session_state.h"

#include <algorithm>

namespace kernwire::server {

v1::Session describe_session(const SessionRecord& record, const LiveSources& live) {
  v1::Session session;
  session.set_id(record.id);
  session.set_name(record.name);
  session.set_owner(record.owner);
  session.set_command(record.command);
  session.set_started_at_ns(record.origin_ns);
  session.mutable_tags()->insert(record.tags.begin(), record.tags.end());

  bool running = false;
  bool interrupted = false;
  bool all_ended = true;
  int64_t duration = 0;
  std::optional<int32_t> exit_code;
  for (const SourceRecord& source : record.sources) {
    session.set_kernels(session.kernels() + source.kernels);
    if (std::ranges::count(session.hosts(), source.host) == 0) session.add_hosts(source.host);
    if (source.header) {
      if (session.format().empty()) session.set_format(source.header->imported().format());
      session.mutable_environment()->insert(source.header->environment().begin(),
                                            source.header->environment().end());
    }
    if (!source.end) {
      all_ended = false;
      const bool had_agent = !source.header || !source.header->from_recording();
      (live.is_live(source.id, had_agent) ? running : interrupted) = true;
      continue;
    }
    interrupted = interrupted || source.end->interrupted();
    duration = std::max(duration, source.end->time_ns() - record.origin_ns);
    if (source.end->has_exit_code() && exit_code.value_or(0) == 0)
      exit_code = source.end->exit_code();
  }
  if (all_ended) session.set_duration_ns(duration);
  if (all_ended && exit_code) session.set_exit_code(*exit_code);
  session.set_state(running                      ? "running"
                    : interrupted                ? "interrupted"
                    : exit_code.value_or(0) != 0 ? "failed"
                                                 : "finished");
  return session;
}

}  // namespace kernwire::server
