#include "server/engine/derive/sessions.h"

#include "common/cuda/communication.h"
#include "common/text/text.h"

namespace kernwire::engine::derive {
namespace {

Interval between(int64_t first, int64_t last) {
  return first == kNone ? Interval() : Interval{first, last};
}

void add_pieces(const internal::QueryJob& job, const std::vector<internal::TableFile>& files,
                const std::map<int64_t, SessionPieces*>& by_source) {
  std::map<std::pair<int64_t, int64_t>, PieceFiles> segments;
  for (const internal::TableFile& file : files) {
    PieceFiles& piece = segments[{file.source(), file.segment()}];
    piece.paths[file.table()] = file.path();
    piece.stamp +=
        mix(mix(mix(1, file.segment()), key_of(file.table())), static_cast<int64_t>(file.stamp()));
  }
  for (auto& [key, piece] : segments) {
    SessionPieces& owner = *by_source.at(key.first);
    owner.pieces.push_back(
        {owner.session.id, key.first, key.second, std::move(piece.paths), {}, piece.stamp});
  }
  for (const internal::SourceData& source : job.sources()) {
    for (int file = 0; file < source.journal_size(); ++file) {
      by_source.at(source.key())
          ->pieces.push_back(
              {.session = source.session(), .source = source.key(), .journal_file = file});
    }
  }
}

}  // namespace

std::deque<SessionPieces> read_sessions(Database& database, const internal::QueryJob& job,
                                        const std::vector<internal::TableFile>& files) {
  std::deque<SessionPieces> sessions;
  std::map<std::string, SessionPieces*> by_id;
  for (const v1::Session& given : job.sessions()) {
    const auto tag = given.tags().find(kCommunicationTag);
    Session& session = (by_id[given.id()] = &sessions.emplace_back())->session;
    session.id = given.id();
    session.is_imported = !given.format().empty();
    session.is_running = given.state() == "running";
    session.stamp =
        mix(job.derivation().version(), tag == given.tags().end() ? 0 : key_of(tag->second));
  }
  std::map<int64_t, SessionPieces*> by_source;
  for (const internal::SourceData& source : job.sources()) {
    by_source[source.key()] = by_id.at(source.session());
    by_source[source.key()]->hosts[source.key()] = valid_utf8(source.host());
  }
  add_pieces(job, files, by_source);
  for_each_row<5>(
      database,
      "SELECT source, process, arg_max(rank, version) FILTER (rank IS NOT NULL), max(is_sampled), "
      "max(has_dropped) FROM ("
      "  SELECT source, process, version, rank, 0::BIGINT AS is_sampled, 0::BIGINT AS has_dropped "
      "FROM stored.processes"
      "  UNION ALL SELECT source, process, 0, NULL, 1, 0 FROM stored.notes WHERE code = "
      "'counter_run'"
      "  UNION ALL SELECT source, process, 0, NULL, 0, 1 FROM stored.losses WHERE records > 0 AND "
      "cause <> 'unrecordable')"
      "WHERE process IS NOT NULL GROUP BY source, process",
      [&](int64_t source, int64_t process, int64_t rank, int64_t is_sampled, int64_t has_dropped) {
        SessionPieces& owner = *by_source.at(source);
        owner.session.processes[process] = {owner.hosts[source], source, rank, is_sampled == 1,
                                            has_dropped == 1};
      });
  return sessions;
}

void SessionPieces::add_census(PieceFiles& piece, const Summary& census) {
  const auto for_each = [&](const char* name, const auto& take) {
    const Tally& tally = census[name];
    for (size_t i = 0; i < tally.size(); ++i) {
      const int64_t* row = tally.row(i);
      Process& process =
          session.processes.try_emplace(row[0], Process{hosts[piece.source], piece.source})
              .first->second;
      if (process.holdings.empty() || process.holdings.back().piece != &piece)
        process.holdings.push_back({&piece});
      take(process, process.holdings.back(), row + 1);
    }
  };
  for_each("record_bounds", [](Process& process, Holding& holding, const int64_t* row) {
    holding.bounds.at(row[0]) = {row[1], row[2], between(row[3], row[4]), between(row[3], row[5]),
                                 between(row[6], row[7])};
    process.has_stream_waits = process.has_stream_waits || row[0] == kTableOf<StreamWait>;
  });
  for (size_t i = 0; i < census["record_bounds"].size(); ++i) {
    const int64_t* row = census["record_bounds"].row(i);
    piece.rows[row[0]].at(row[1]) = row[2];
  }
  for_each("lane_extents", [](Process& process, Holding& holding, const int64_t* row) {
    process.devices.insert(row[0]);
    if (row[2] != kNone)
      holding.lanes[{row[0], row[1]}] = {row[3], {row[4], row[5] > 0 ? kNone : -row[5]}};
  });
  for_each("work_names", [](Process& process, Holding&, const int64_t* row) {
    process.has_kernels = process.has_kernels || row[3] == 1;
  });
  for_each("calling_threads",
           [](Process&, Holding& holding, const int64_t* row) { holding.threads.insert(row[0]); });
  for_each("record_times", [&](Process&, Holding&, const int64_t* row) {
    samples[piece.source].push_back({row[0], row[1]});
  });
}

void SessionPieces::plan(int64_t most_exact_records) {
  int64_t records = 0;
  for (const auto& [id, process] : session.processes) {
    for (const Holding& holding : process.holdings) {
      for (const Bounds& bounds : holding.bounds) records += bounds.rows;
    }
  }
  session.is_exact = records <= most_exact_records;
  units = units_of(session, std::exchange(samples, {}));
}

}  // namespace kernwire::engine::derive
