// Time is halved until each part has few enough records to be a slice. So a late record moves no
// cut but those near it. The summaries of slices are kept, and so are those of some larger parts.
#pragma once

#include "server/engine/derive/deriver.h"
#include "server/engine/derive/kept_summary.h"

namespace kernwire::engine::derive {

// Where a session's summaries are kept. Thread-safe.
class Shelf {
 public:
  using Keep =
      std::function<void(const std::string& session, const std::string& name, std::string bytes)>;

  Shelf(std::string folder, Keep keep) : folder_(std::move(folder)), keep_(std::move(keep)) {}

  std::optional<KeptSummary> find(const Session& session, const std::string& name) const;
  void keep(const Session& session, const std::string& name, std::string bytes) const {
    keep_(session.id, name, std::move(bytes));
  }

 private:
  std::string folder_;
  Keep keep_;
};

// One deriver's summaries of one unit.
class SummaryTree {
 public:
  SummaryTree(const Unit& unit, const Deriver& deriver, const Filter& filter, const Givens& givens,
              const Shelf& shelf, int64_t slice_records);

  // Hands over the kept summaries that answer for a part of the filter's window, if `take` is
  // given. Returns the slices that are left.
  std::vector<Interval> gather(const std::function<void(const Summary&)>& take);

  // Whether a summary of the whole slice, made with no filter, may serve and be kept.
  bool could_use_whole(const Interval& slice) const;
  bool can_use(const Footprint& footprint) const;
  // Does nothing if it has records that are not sealed.
  void keep(const Interval& part, const Footprint& footprint, const Summary& summary) const;

 private:
  struct Found {
    std::vector<KeptSummary> summaries;
    bool is_whole = true;
  };

  Found visit(const Interval& part, std::span<const Unit::Sample> samples);
  void merge(const Interval& part, Found& found) const;
  std::string name_of(const Interval& part) const;

  const Unit& unit_;
  const Deriver& deriver_;
  const Filter& filter_;
  const Givens& givens_;
  const Shelf& shelf_;
  const int64_t slice_records_;
  const bool uses_shelf_;
  const std::vector<Interval> inside_;
  std::vector<Interval> left_;
  // The parts whose summaries hold, but have records from outside the window.
  std::set<std::pair<int64_t, int64_t>> reaching_out_;
};

}  // namespace kernwire::engine::derive
