#pragma once

#include <functional>
#include <set>

#include "server/store/store.h"
#include "server/timeline/cache.h"
#include "server/timeline/index.h"
#include "server/timeline/readers.h"

namespace kernwire::timeline {

using SharedIndex = std::shared_ptr<const Index>;

// A segment, or some batches of a journal.
struct Piece {
  int64_t source = 0;
  std::optional<int64_t> segment;
  SharedIndex index;
};

using RunRef = std::pair<const Piece*, const internal::IndexRun*>;

// One session at one moment. Each record is in one piece, and a source's pieces are in order.
struct Pieces {
  server::Snapshot snapshot;
  std::vector<Piece> all;
  int64_t unindexed = 0;  // segments that there was no time for

  const server::SessionRecord& session() const { return snapshot.sessions.front(); }
};

// Finds indexes, and makes those that are missing. Everything throws Error. Thread-safe.
class Library {
 public:
  explicit Library(server::Store& store) : store_(store) {}

  // It stops indexing segments once `should_stop` returns true. It reuses a journal's index that
  // is no older than `staleness_ns`.
  Pieces open(const std::string& session, int64_t staleness_ns,
              const std::function<bool()>& should_stop);

  using SliceRef = std::pair<const Piece*, const internal::IndexSlice*>;
  // Returns an index of every record for each slice, in the order of `slices`.
  std::vector<SharedIndex> read_slices(const Pieces& pieces, const std::vector<SliceRef>& slices,
                                       const std::function<bool()>& abandoned);
  void prepare_for_slices() { readers_.warm_up(); }
  void discard(const BadIndex& bad);

 private:
  // A journal file so far. Each look adds an index of just the batches that are new.
  struct Tail {
    std::string source;  // all that decides how its records are stored
    uint64_t last_sequence = 0;
    int64_t read_at = 0;
    std::vector<SharedIndex> indexes;

    size_t memory_bytes() const;
  };

  struct SegmentJob {
    internal::IndexJob job;
    std::vector<server::LocalFile> opened;
    std::string damaged;  // one of the files that are left out
  };

  SharedIndex find_index(int64_t segment);
  SharedIndex make_index(const server::Snapshot& snapshot, int64_t segment);
  std::shared_ptr<const Tail> read_tail(const Pieces& pieces, const server::SourceRecord& source,
                                        size_t file, int64_t staleness_ns);
  // No tables means all.
  SegmentJob job_for(const server::Snapshot& snapshot, int64_t segment,
                     const std::set<std::string>& tables);

  server::Store& store_;
  Readers readers_;
  Cache<Index> segments_{128 << 20};
  Cache<Index> slices_{64 << 20};
  Cache<Tail> tails_{256 << 20};
};

}  // namespace kernwire::timeline
