#include "server/query/snapshot_facts.h"

#include <fmt/format.h>

#include <set>

#include "common/schema/notes.h"
#include "common/values/units.h"
#include "server/base/setting_names.h"
#include "server/fleet/session_state.h"
#include "server/query/engine.h"

namespace kernwire::server {
namespace {

std::vector<v1::Note> session_notes(const SessionRecord& session, const Alignment& alignment) {
  std::vector<v1::Note> notes;
  std::set<std::string> hosts;
  std::set<std::string> unaligned;
  std::set<std::pair<int64_t, std::string>> tasks_seen;
  int64_t tasks = 0;
  bool all_ended = true;
  std::optional<int64_t> kept_from;
  for (const SourceRecord& source : session.sources) {
    all_ended = all_ended && source.end;
    if (!source.header) continue;
    if (!source.end && !source.header->truncation_note().empty())
      notes.push_back(notes::kTruncatedFile.make(source.header->truncation_note()));
    kept_from = std::max(kept_from, source.kept_from_ns);
    if (source.header->has_imported()) continue;
    hosts.insert(source.host);
    if (!alignment.error(source) && (source.end || source.header->from_recording()))
      unaligned.insert(source.host);
    tasks = std::max(tasks, source.header->run().job().tasks());
    // Tasks that are not told their number all say 0.
    const int64_t task = source.header->run().job().task();
    tasks_seen.emplace(task, task == 0 ? source.host : "");
  }
  if (hosts.size() > 1 && !unaligned.empty()) {
    notes.push_back(notes::kClocksUnaligned.make(fmt::format(
        "No collector measured the clock of {}{}, so times across hosts are only as "
        "close as the hosts' own clocks. Durations and totals are exact. To align them, "
        "run the job with a shared collector.",
        *unaligned.begin(),
        unaligned.size() > 1 ? " and " + counted(std::ssize(unaligned) - 1, "other host") : "")));
  }
  if (all_ended && std::ssize(tasks_seen) < tasks) {
    notes.push_back(notes::kTasksMissing.make(
        fmt::format("This session has {} of its job's {} tasks. The others were not started under "
                    "`kernwire run`, or left recordings that are still to be imported.",
                    tasks_seen.size(), tasks)));
  }
  if (kept_from) {
    notes.push_back(notes::kRecordsExpired.make(fmt::format(
        "The collector's retention has deleted records and output from the first {} of this "
        "session. To keep more, raise {} or {}.",
        format_duration(*kept_from), setting_name("keep-for"), setting_name("keep-size"))));
  }
  return notes;
}

}  // namespace

internal::QueryJob describe_snapshot(const Snapshot& snapshot, const LiveSources& live) {
  internal::QueryJob query;
  const std::vector<Journal::File> none;
  for (const SessionRecord& session : snapshot.sessions) {
    *query.add_sessions() = describe_session(session, live);
    for (const SourceRecord& source : session.sources) {
      const auto journal = snapshot.journals.find(source.key);
      *query.add_sources() = source_data(
          snapshot, session, source, journal == snapshot.journals.end() ? none : journal->second);
    }
    for (v1::Note& note : session_notes(session, snapshot.alignments.at(session.id)))
      *query.mutable_sources()->rbegin()->add_notes() = std::move(note);
  }
  return query;
}

}  // namespace kernwire::server
