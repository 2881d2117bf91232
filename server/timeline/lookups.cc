#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "common/schema/stored_tables.h"
#include "common/schema/views.h"
#include "server/analysis/derived_tables.h"
#include "server/api/session_lookup.h"
#include "server/timeline/search.h"
#include "server/timeline/timeline.h"
#include "server/timeline/track_key.h"

namespace kernwire::timeline {
namespace {

using internal::IndexRun;
using Statements = std::vector<internal::Statement>;

const std::map<std::string, std::string> kSql = {
#include "timeline_sql.inc"
};

constexpr int kMaxTracks = 1024;
constexpr int kMaxLaunched = 1000;
// The index only chooses the files here. SQL then reads each journal to its end.
constexpr int64_t kJournalStaleness = 2 * kSecond;

internal::Statement statement(const std::string& name, const std::string& sql) {
  internal::Statement made;
  made.set_name(name);
  made.set_sql(sql);
  return made;
}

// The files that one lookup reads. Each one that is left out makes the engine's start quicker.
class Scope {
 public:
  explicit Scope(const Pieces& pieces) : pieces_(pieces) {}

  void add(const Piece& piece, const std::string& table) {
    if (!piece.segment) {
      journals_.insert(piece.source);
      return;
    }
    for (const std::string& needed : schema::with_dictionaries(table))
      files_.emplace(*piece.segment, needed);
    // A kernel counts as communication if it has a row in `collectives`.
    if (table == "kernels") add(piece, "collectives");
  }

  // An event's rank comes from its process, and a kernel's occupancy from its host's GPUs.
  void add_facts_of(int64_t process) {
    std::map<int64_t, std::string> hosts;
    for (const server::SourceRecord& source : pieces_.session().sources)
      hosts[source.key] = source.host;
    std::set<std::string> own_hosts;
    for (const Piece& piece : pieces_.all) {
      if (std::ranges::count(piece.index->head().facts().processes(), process,
                             &v1::Process::process) > 0)
        add(piece, "processes");
      if (std::ranges::count(piece.index->head().runs(), process, &IndexRun::process) > 0)
        own_hosts.insert(hosts[piece.source]);
    }
    for (const Piece& piece : pieces_.all) {
      if (!piece.index->head().facts().devices().empty() && own_hosts.contains(hosts[piece.source]))
        add(piece, "devices");
    }
  }

  // A stack is stored once, in the segment that first used it.
  void add_stacks_of(int64_t process) {
    std::set<int64_t> sources;
    for (const Piece& piece : pieces_.all) {
      if (std::ranges::count(piece.index->head().runs(), process, &IndexRun::process) > 0)
        sources.insert(piece.source);
    }
    for (const Piece& piece : pieces_.all) {
      if (!piece.segment || !sources.contains(piece.source)) continue;
      add(piece, "stacks");
      add(piece, "symbols");
    }
  }

  // Returns the runs that it added.
  std::vector<const IndexRun*> add_if(const std::function<bool(const IndexRun&)>& is_wanted) {
    std::vector<const IndexRun*> added;
    for (const Piece& piece : pieces_.all) {
      for (const IndexRun& run : piece.index->head().runs()) {
        if (!is_wanted(run)) continue;
        add(piece, run.table());
        added.push_back(&run);
      }
    }
    return added;
  }

  // The statements may use the view timeline_events.
  void run(server::Collector& collector, const server::Call& call, Statements statements,
           const Timeline::Emit& emit) const {
    server::Snapshot snapshot = pieces_.snapshot;
    std::erase_if(snapshot.segment_files, [this](const server::SegmentFile& file) {
      return !files_.contains({file.segment, file.table});
    });
    std::erase_if(snapshot.journals,
                  [this](const auto& journal) { return !journals_.contains(journal.first); });
    const std::string events = fmt::format(fmt::runtime(kSql.at("events")),
                                           fmt::arg("other_events", schema::timeline_events()));
    statements.insert(statements.begin(), server::setup_statement("timeline_events", events));
    collector.queries().run_on(snapshot, statements, call.abandoned, emit, call.caller.user);
  }

 private:
  const Pieces& pieces_;
  std::set<std::pair<int64_t, std::string>> files_;  // segment and table
  std::set<int64_t> journals_;
};

bool has_starts_in(const IndexRun& run, int64_t from, int64_t until) {
  return run.first_start_ns() < until && run.last_start_ns() >= from;
}

bool may_be_partners(const IndexRun& a, const IndexRun& b) {
  return a.process() == b.process() && (a.table() == "api_calls") != (b.table() == "api_calls") &&
         a.has_least_correlation() && b.has_least_correlation() &&
         a.least_correlation() <= b.greatest_correlation() &&
         b.least_correlation() <= a.greatest_correlation();
}

std::string search_sql(const v1::TimelineSearchRequest& request, const std::string& order) {
  std::string condition = match_condition(request);
  if (request.has_from_ns() && order != "longest") {
    condition =
        fmt::format("({0}) AND start_ns {1}= {2} AND (start_ns <> {2} OR track {1} {3})", condition,
                    order == "next" ? '>' : '<', request.from_ns(), literal(request.from_track()));
  }
  return fmt::format(
      "-- uses: range_label\n"
      "SELECT 'self' AS relation, track, start_ns, drawn_ns AS duration_ns, "
      "coalesce(label, '') AS name, category FROM timeline_events e WHERE {} ORDER BY {} LIMIT 1",
      condition,
      order == "longest" ? "drawn_ns DESC, start_ns, track"
      : order == "next"  ? "start_ns, track"
                         : "start_ns DESC, track DESC");
}

}  // namespace

void Timeline::event(const Call& call, const v1::TimelineEventRequest& request, const Emit& emit) {
  check_window(request.from_ns(), request.until_ns());
  const Pieces pieces = open(call, request.session(), kJournalStaleness);
  Scope scope(pieces);
  const std::vector<const IndexRun*> own = scope.add_if([&](const IndexRun& run) {
    return run.track() == request.track() &&
           has_starts_in(run, request.from_ns(), request.until_ns());
  });
  scope.add_if([&own](const IndexRun& run) {
    return std::ranges::any_of(own, [&run](const IndexRun* a) { return may_be_partners(*a, run); });
  });
  if (!own.empty()) {
    scope.add_facts_of(own.front()->process());
    scope.add_stacks_of(own.front()->process());
  }
  const std::string kind = TrackKey::parse(request.track()).value_or(TrackKey()).kind;
  const std::string choice = fmt::format(
      "CREATE TABLE chosen_event AS FROM timeline_events WHERE track_kind = {} AND track = {} "
      "AND start_ns >= {} AND start_ns < {} {} ORDER BY drawn_ns = -2 DESC, drawn_ns DESC, "
      "start_ns "
      "LIMIT 1",
      literal(kind), literal(request.track()), request.from_ns(), request.until_ns(),
      request.has_duration_ns() ? fmt::format("AND drawn_ns = {}", request.duration_ns()) : "");
  const std::string partners =
      fmt::format(fmt::runtime(kSql.at("partners")),
                  fmt::arg("kinds", kind == "api" ? "'stream', 'sync'" : "'api'"));
  const std::string places = fmt::format(fmt::runtime(kSql.at("places")),
                                         fmt::arg("limit", kind == "api" ? kMaxLaunched : 1));
  scope.run(collector_, call,
            {server::setup_statement("chosen_event", choice),
             server::setup_statement("partners", partners), statement("event", kSql.at("event")),
             statement("places", places), statement("work", kSql.at("work")),
             statement("frames", kSql.at("frames"))},
            emit);
}

// Only the whole session shows which kernels belong together, so details don't wait for this.
void Timeline::peers(const Call& call, const v1::TimelineEventRequest& request, const Emit& emit) {
  check_window(request.from_ns(), request.until_ns());
  const server::Snapshot snapshot =
      store_.snapshot({server::look_up_session(store_, call.caller, request.session()).id});
  const std::string sql =
      fmt::format(fmt::runtime(kSql.at("peers")), fmt::arg("track", literal(request.track())),
                  fmt::arg("from", request.from_ns()), fmt::arg("until", request.until_ns()));
  collector_.queries().run_on(snapshot, {statement("peers", sql)}, call.abandoned, emit,
                              call.caller.user);
}

void Timeline::summary(const Call& call, const v1::TimelineSummaryRequest& request,
                       const Emit& emit) {
  check_window(request.from_ns(), request.until_ns());
  if (request.tracks_size() > kMaxTracks)
    throw Error(ErrorCode::kInvalid, fmt::format("a summary has at most {} tracks.", kMaxTracks));
  const std::set<std::string> tracks(request.tracks().begin(), request.tracks().end());
  const Pieces pieces = open(call, request.session(), kJournalStaleness);
  Scope scope(pieces);
  scope.add_if([&](const IndexRun& run) {
    return has_starts_in(run, request.from_ns(), request.until_ns()) &&
           tracks.contains(run.track());
  });
  std::string list = "''";
  for (const std::string& track : tracks) list += ", " + literal(track);
  const std::string sql =
      fmt::format(fmt::runtime(kSql.at("summary")), fmt::arg("from", request.from_ns()),
                  fmt::arg("until", request.until_ns()), fmt::arg("tracks", list));
  scope.run(collector_, call, {statement("summary", sql)}, emit);
}

// Reads the nearest pieces first, and more each time, until no other can hold a nearer match.
void Timeline::search(const Call& call, const v1::TimelineSearchRequest& request,
                      const Emit& emit) {
  const std::string order = request.order().empty() ? "next" : request.order();
  if (order != "next" && order != "previous" && order != "longest")
    throw Error(ErrorCode::kInvalid, "a search's order is next, previous or longest.");
  const internal::Statement search = statement("places", search_sql(request, order));
  const Pieces pieces = open(call, request.session(), kJournalStaleness);

  // A smaller distance is nearer, whichever way the search goes.
  const auto distance = [&order](int64_t time) { return order == "previous" ? ~time : time; };
  const int64_t here =
      request.has_from_ns() && order != "longest" ? distance(request.from_ns()) : INT64_MIN;
  std::multimap<int64_t, const Piece*> unread;
  for (const Piece& piece : pieces.all) {
    int64_t nearest = INT64_MAX;
    for (const IndexRun& run : piece.index->head().runs()) {
      if (!may_match(request, run)) continue;
      const int64_t first = distance(run.first_start_ns());
      const int64_t last = distance(run.last_start_ns());
      if (std::max(first, last) >= here) nearest = std::min({nearest, first, last});
    }
    if (nearest < INT64_MAX) unread.emplace(order == "longest" ? here : nearest, &piece);
  }

  constexpr int kTrackColumn = 1;
  constexpr int kStartColumn = 2;
  const auto start_of = [&](const v1::Row& row) {
    return distance(row.values(kStartColumn).integer());
  };
  const auto is_nearer = [&](const v1::Row& a, const v1::Row& b) {
    if (start_of(a) != start_of(b)) return start_of(a) < start_of(b);
    return (a.values(kTrackColumn).text() < b.values(kTrackColumn).text()) == (order == "next");
  };
  v1::TablePart best;
  const auto may_improve = [&] {
    return !unread.empty() &&
           (best.rows().empty() || unread.begin()->first <= start_of(best.rows(0)));
  };
  for (int64_t allowance = 2; best.columns().empty() || may_improve(); allowance *= 8) {
    Scope scope(pieces);
    for (int64_t left = allowance; may_improve() && left > 0; unread.erase(unread.begin())) {
      const auto& [nearest, piece] = *unread.begin();
      for (const IndexRun& run : piece->index->head().runs()) {
        if (may_match(request, run)) scope.add(*piece, run.table());
      }
      if (nearest > here && piece->segment && best.rows().empty()) --left;
    }
    v1::TablePart found;
    scope.run(collector_, call, {search},
              [&](const v1::TablePart& part) { found.MergeFrom(part); });
    if (best.rows().empty() || (!found.rows().empty() && is_nearer(found.rows(0), best.rows(0))))
      best = std::move(found);
  }
  emit(best);
}

void Timeline::matches(const Call& call, const v1::TimelineSearchRequest& request,
                       const Emit& emit) {
  const std::string sql =
      fmt::format(fmt::runtime(kSql.at("matches")), fmt::arg("text", literal(request.text())),
                  fmt::arg("condition", match_condition(request)));
  const Pieces pieces = open(call, request.session(), kJournalStaleness);
  Scope scope(pieces);
  scope.add_if([&request](const IndexRun& run) { return may_match(request, run); });
  scope.run(collector_, call, {statement("matches", sql)}, emit);
}

void Timeline::histogram(const Call& call, const v1::HistogramRequest& request, const Emit& emit) {
  server::Snapshot snapshot =
      store_.snapshot({server::look_up_session(store_, call.caller, request.session()).id});
  const std::vector<std::string> needed = schema::with_dictionaries("kernels");
  std::erase_if(snapshot.segment_files, [&](const server::SegmentFile& file) {
    return std::ranges::count(needed, file.table) == 0;
  });
  std::string window = "true";
  if (request.has_from_ns()) window += fmt::format(" AND start_ns >= {}", request.from_ns());
  if (request.has_until_ns()) window += fmt::format(" AND start_ns < {}", request.until_ns());
  const std::string sql =
      fmt::format(fmt::runtime(kSql.at("histogram")), fmt::arg("name", literal(request.name())),
                  fmt::arg("window", window));
  collector_.queries().run_on(snapshot, {statement("histogram", sql)}, call.abandoned, emit,
                              call.caller.user);
}

}  // namespace kernwire::timeline
