#pragma once

#include <list>
#include <memory>

#include "server/engine/derive/filter.h"
#include "server/engine/derive/givens.h"
#include "server/engine/derive/piece.h"

namespace kernwire::engine::derive {

// Of one process's rows of one table.
struct Bounds {
  bool meets(const Spans& spans) const {
    return spans.meets(times) || (untimed > 0 && spans.hull().from == kNone);
  }

  int64_t rows = 0;
  int64_t untimed = 0;
  Interval starts, times, correlations;
};

// How a stream's work ended.
struct LaneEnd {
  void add(const LaneEnd& other) {
    end = std::max(end, other.end);
    last = std::max(last, other.last);
  }

  int64_t end = kNone;
  std::pair<int64_t, int64_t> last = {kNone, kNone};  // the start and correlation of its last
};
using LaneEnds = std::map<std::pair<int64_t, int64_t>, LaneEnd>;  // by device and stream

// What the census says of one process's records in one piece.
struct Holding {
  const PieceFiles* piece = nullptr;
  std::array<Bounds, kTables> bounds;
  LaneEnds lanes;
  std::set<int64_t> threads;  // that made calls
};

struct Process {
  std::string host;
  int64_t source = 0;
  int64_t rank = kNone;
  bool is_sampled = false;  // in a counter run, whose work has no true times
  bool has_dropped = false;
  bool has_kernels = false;
  bool has_stream_waits = false;
  std::set<int64_t> devices;
  std::vector<Holding> holdings;
};

struct Session {
  std::string id;
  bool is_imported = false;
  bool is_running = false;
  // Small enough to keep every value apart.
  bool is_exact = true;
  uint64_t stamp = 0;  // of the code, and of the tags that it reads
  std::map<int64_t, Process> processes;
};

// The sources of a session that share ranks or GPUs, and so are cut into slices together.
struct Unit {
  struct Sample {
    int64_t time;
    int64_t records;  // that it stands for
  };

  // Changes when anything in the footprint does. Empty if that has records that are not sealed.
  std::optional<uint64_t> key(const Footprint& footprint, const Givens& givens) const;
  // Whether the filter leaves out nothing but whole processes and times.
  bool can_merge_under(const Filter& filter) const;
  // Holds the starts of all records that the filter's ranges could choose. See joined().
  std::vector<Interval> times_inside(const Filter& filter) const;

  const Session* session = nullptr;
  int64_t first_source = 0;
  std::map<int64_t, const Process*> processes;
  std::vector<Sample> samples;  // in order
  Interval starts;
  bool has_untimed = false;
};

// `samples` are by source.
std::vector<Unit> units_of(const Session& session,
                           const std::map<int64_t, std::vector<Unit::Sample>>& samples);

// Keeps the pieces that were used last. Thread-safe.
class PieceCache {
 public:
  explicit PieceCache(size_t most_bytes) : most_bytes_(most_bytes) {}

  std::shared_ptr<Piece> get(const PieceFiles& files);

 private:
  const size_t most_bytes_;
  std::mutex mutex_;
  std::list<std::shared_ptr<Piece>> pieces_;
};

}  // namespace kernwire::engine::derive
