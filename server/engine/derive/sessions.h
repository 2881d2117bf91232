// What a derivation knows of its sessions before it cuts them into slices.
#pragma once

#include <deque>

#include "kernwire/internal/engine.pb.h"
#include "server/engine/derive/unit.h"

namespace kernwire::engine::derive {

struct SessionPieces {
  // Takes in a piece's census. Pieces must come in order.
  void add_census(PieceFiles& piece, const Summary& census);
  // After the last of those.
  void plan(int64_t most_exact_records);

  Session session;
  std::deque<PieceFiles> pieces;
  std::map<int64_t, std::string> hosts;                  // by source
  std::map<int64_t, std::vector<Unit::Sample>> samples;  // the same
  std::vector<Unit> units;
};

// `files` are the job's, with the paths that DuckDB has for them.
std::deque<SessionPieces> read_sessions(Database& database, const internal::QueryJob& job,
                                        const std::vector<internal::TableFile>& files);

}  // namespace kernwire::engine::derive
