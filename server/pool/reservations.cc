#include "server/pool/reservations.h"

#include "server/pool/postgres.h"

namespace kernwire::server {

int64_t reserve_segment_for(SqlDatabase& db, const std::string& collector) {
  return db
      .run(
          "WITH next AS (UPDATE last_segment SET id = id + 1 RETURNING id) "
          "INSERT INTO reservations (segment, collector) SELECT id, ? FROM next RETURNING segment",
          collector)
      .front();
}

void use_reservation(SqlDatabase& db, int64_t segment) {
  if (!db.run("DELETE FROM reservations WHERE segment = ? RETURNING 1", segment).empty()) return;
  throw Error(ErrorCode::kPrecondition,
              "meanwhile, the pool decided that this collector had died.");
}

void give_up_reservation(SqlDatabase& db, const Segment& segment) {
  // This waits for any commit of the segment that is still in progress.
  db.run("DELETE FROM reservations WHERE segment = ?", segment.id);
  std::vector<std::string> keys;
  keys.reserve(segment.files.size());
  for (const SegmentFile& file : segment.files) keys.push_back(file.key);
  retire_orphans(db, keys);
}

// A catalogue that was restored from a backup may yet give out the ids above its last.
void retire_orphans(SqlDatabase& db, const std::vector<std::string>& segment_keys) {
  if (segment_keys.empty()) return;
  db.run(R"(
    INSERT INTO retired_files (key)
    SELECT found FROM (SELECT found, substring(found FROM '/(\d+)\.\w+$')::BIGINT AS id
                       FROM unnest(string_to_array(?, ' ')) found) files
    WHERE id <= (SELECT id FROM last_segment)
      AND NOT EXISTS (SELECT FROM segment_files WHERE key = found)
      AND NOT EXISTS (SELECT FROM reservations WHERE segment = id)
    ON CONFLICT DO NOTHING)",
         spaced(segment_keys));
}

}  // namespace kernwire::server
