// The catalogue's segments, and the clocks that they were sealed with.
#include "server/store/catalogue.h"

namespace kernwire::server {
namespace {

using Row = SqlDatabase::Row;

const std::string kSelectFiles =
    "SELECT source, segment, last_sequence, table_name, key, bytes, checksum FROM segment_files ";
const std::string kFileOrder = " ORDER BY source, last_sequence, table_name";
// The tables that say who ran where and what went wrong never expire: they last as long as their
// session.
const std::string kExpirable =
    " until_ns IS NOT NULL AND table_name NOT IN ('processes', 'devices', 'windows', 'labels', "
    "'losses', 'notes', 'gaps', 'symbols', 'stacks') ";

SegmentFile read_file_row(const Row& row) {
  return {row.integer(0),        row.integer(1), static_cast<uint64_t>(row.integer(2)),
          row.text(3),           row.text(4),    row.integer_or_null(5),
          row.integer_or_null(6)};
}

}  // namespace

void Catalogue::changing_files(int64_t source, const std::function<void()>& work) {
  db_.transaction("files " + std::to_string(source), work);
}

int64_t Catalogue::reserve_segment_id() {
  return db_.run("UPDATE last_segment SET id = id + 1 RETURNING id").front();
}

bool Catalogue::publish_segment(const SourceRecord& source, const Segment& segment) {
  const auto last = static_cast<int64_t>(segment.last_sequence);
  const int64_t now = db_.now_ns();
  std::vector<SqlDatabase::Values> files;
  files.reserve(segment.files.size());
  for (const SegmentFile& file : segment.files) {
    files.push_back({source.key, segment.id, last, file.table, file.key, file.bytes, file.checksum,
                     now, segment.until_ns, file.table == "kernels" ? segment.kernels : 0});
  }
  bool is_next = false;
  changing_files(source.key, [&] {
    is_next =
        !db_.run(
                "UPDATE sources SET sealed_sequence = ?, sealed_kernels = sealed_kernels + ? "
                "WHERE key = ? AND sealed_sequence = ? RETURNING 1",
                last, segment.kernels, source.key, static_cast<int64_t>(source.sealed_sequence))
             .empty();
    if (is_next) db_.insert("segment_files", files);
  });
  return is_next;
}

std::vector<SegmentFile> Catalogue::segment_files(const std::string& session) {
  // A pool unlists a removed source's files later.
  if (session.empty())
    return db_.select(read_file_row,
                      kSelectFiles + "WHERE source IN (SELECT key FROM sources)" + kFileOrder);
  return db_.select(
      read_file_row,
      kSelectFiles + "WHERE source IN (SELECT key FROM sources WHERE session = ?)" + kFileOrder,
      session);
}

std::vector<SegmentFile> Catalogue::files_of_source(int64_t source) {
  return db_.select(read_file_row, kSelectFiles + "WHERE source = ?" + kFileOrder, source);
}

void Catalogue::set_sizes(const std::vector<SegmentFile>& files) {
  db_.transaction("sizes", [&] {
    for (const SegmentFile& file : files) {
      db_.run(
          "UPDATE segment_files SET bytes = ? WHERE source = ? AND segment = ? AND table_name = ?",
          file.bytes, file.source, file.segment, file.table);
    }
  });
}

std::map<int64_t, ClockTrack> Catalogue::clock_tracks(const std::string& session,
                                                      const std::string& host) {
  std::map<int64_t, ClockTrack> tracks;
  db_.execute(
      "SELECT clock, time_ns, correction_ns, error_ns FROM clock_knots WHERE session = ?1 AND "
      "clock IN (SELECT clock FROM sources WHERE session = ?1 AND ?2 IN ('', host)) ORDER BY 1, 2",
      {session, host}, [&](const Row& row) {
        tracks[row.integer(0)].push_back({row.integer(1), row.integer(2), row.integer(3)});
      });
  return tracks;
}

std::map<int64_t, ClockTrack> Catalogue::clock_errors(const std::string& session) {
  std::map<int64_t, ClockTrack> tracks;
  db_.execute(
      "SELECT clock, max(error_ns) FROM clock_knots WHERE session = ?1 AND clock IN (SELECT clock "
      "FROM sources WHERE session = ?1) GROUP BY clock",
      {session}, [&](const Row& row) { tracks[row.integer(0)] = {{.error = row.integer(1)}}; });
  return tracks;
}

void Catalogue::fix_clock(const SourceRecord& source, int64_t clock, const ClockTrack& new_knots) {
  if (source.clock == clock && new_knots.empty()) return;
  std::vector<SqlDatabase::Values> knots;
  for (const ClockKnot& knot : new_knots)
    knots.push_back({source.session, clock, knot.time, knot.correction, knot.error});
  changing_files(source.key, [&] {
    db_.insert("clock_knots", knots);
    db_.run("UPDATE sources SET clock = ? WHERE key = ?", clock, source.key);
  });
}

std::vector<SessionUsage> Catalogue::session_usage() {
  const auto read = [](const Row& row) {
    return SessionUsage{row.text(0), row.text(1), row.integer(2), row.integer(3),
                        row.integer(4) != 0};
  };
  return db_.select(
      read,
      "SELECT session, owner, sum(bytes), max(CASE WHEN source_end IS NULL AND sealed_at_ns > "
      "active_at_ns THEN sealed_at_ns ELSE active_at_ns END), min(CASE WHEN source_end IS NULL "
      "THEN 0 ELSE 1 END) FROM sessions JOIN sources ON session = sessions.id LEFT JOIN "
      "segment_files ON source = sources.key GROUP BY session, owner");
}

std::vector<SegmentUsage> Catalogue::expirable_segments() {
  const auto read = [](const Row& row) {
    return SegmentUsage{row.text(0), row.integer(1), row.integer(2), row.integer(3),
                        row.integer(4)};
  };
  return db_.select(read,
                    "SELECT session, source, segment, max(sealed_at_ns), sum(bytes) FROM sources "
                    "JOIN segment_files ON source = sources.key WHERE session IN (SELECT session "
                    "FROM sources WHERE source_end IS NULL) AND" +
                        kExpirable +
                        "GROUP BY session, source, segment ORDER BY source, max(last_sequence)");
}

std::vector<std::string> Catalogue::expire_segment(int64_t source, int64_t segment) {
  const std::string chosen =
      " FROM segment_files WHERE source = ?1 AND segment = ?2 AND" + kExpirable;
  std::vector<std::string> keys;
  changing_files(source, [&] {
    db_.run(
        "UPDATE sources SET (sealed_kernels, kept_from_ns) = (SELECT sealed_kernels - "
        "coalesce(sum(kernels), 0), coalesce(max(until_ns), kept_from_ns)" +
            chosen + ") WHERE key = ?1",
        source, segment);
    keys = db_.select(Row::first_text, "DELETE" + chosen + "RETURNING key", source, segment);
  });
  return keys;
}

}  // namespace kernwire::server
