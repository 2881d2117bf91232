// What a deriver sees. Every look at records or givens goes through here, and into the footprint.
#pragma once

#include "server/engine/derive/unit.h"

namespace kernwire::engine::derive {

// Enough for a deriver of single pieces.
class Context {
 public:
  Context(Database& database, const Session& session, const Givens& givens)
      : database_(database), session_(session), givens_(givens) {}
  Context(const Context&) = delete;

  Database& database() { return database_; }
  const Session& session() const { return session_; }
  Footprint& footprint() { return footprint_; }

  Stretches given(const std::string& name, int64_t process, int64_t key = kNone);
  // These two are for a given that is not about time.
  int64_t given_value(const std::string& name, int64_t process, int64_t key = kNone);
  IntegerMap<int64_t> given_values(const std::string& name, int64_t process);

 private:
  const GivenRows& given_rows(const std::string& name);

  Database& database_;
  const Session& session_;
  const Givens& givens_;
  Footprint footprint_;
};

// A stretch of a unit's time. It owns the records that start in it, and looks at others as it must.
class Slice : public Context {
 public:
  template <typename Row>
  using Rows = std::vector<const Row*>;

  Slice(Database& database, const Unit& unit, const Givens& givens, PieceCache& pieces,
        const Filter& filter, Interval own);

  const Unit& unit() const { return unit_; }
  const Filter& filter() const { return filter_; }
  const Interval& own() const { return own_; }
  bool owns(const Timed& row) const { return own_.holds(row.start); }
  const Process& process(int64_t id) const { return *unit_.processes.at(id); }
  // Those that the filter has chosen, and that may have records here.
  const std::vector<int64_t>& processes() const { return processes_; }
  // The start of the cell that holds this time, where the slice has about `cells` of equally many
  // records. In an exact session, and outside the slice, it is the time itself.
  int64_t cell_of(int64_t time, size_t cells) const;

  // In order.
  template <typename Row>
  Rows<Row> touching(int64_t process, const Spans& times);
  // By correlation, in no order.
  template <typename Row>
  Rows<Row> numbered(int64_t process, const Spans& correlations);
  // Of the timed work that starts before the slice. It is for the caller to add to the footprint.
  LaneEnds lane_ends(int64_t process);
  // The same goes for this.
  template <typename Row>
  const std::vector<Row>& rows_of(int64_t process, const Holding& holding);

  // What `make` gives, which is kept for later calls from the same place with the same keys.
  template <typename Make>
  const auto& once(int64_t key, int64_t other_key, const Make& make) {
    using Value = decltype(make());
    static const char kPlace = 0;
    Memo& memo = memos_[{&kPlace, key, other_key}];
    if (!memo.value) {
      Footprint outer = std::exchange(footprint(), {});
      memo.value = std::make_shared<Value>(make());
      memo.footprint = std::exchange(footprint(), std::move(outer));
    }
    footprint().add(memo.footprint);
    return *static_cast<const Value*>(memo.value.get());
  }

  void find_texts(Texts& texts);

 private:
  struct Memo {
    std::shared_ptr<void> value;
    Footprint footprint;
  };

  const Unit& unit_;
  PieceCache& cache_;
  const Filter& filter_;
  const Interval own_;
  std::vector<int64_t> processes_;
  std::span<const Unit::Sample> samples_;
  std::map<const PieceFiles*, std::shared_ptr<Piece>> pieces_;
  std::map<std::tuple<const void*, int64_t, int64_t>, Memo> memos_;
};

template <typename Row>
const std::vector<Row>& Slice::rows_of(int64_t process, const Holding& holding) {
  std::shared_ptr<Piece>& piece = pieces_[holding.piece];
  if (!piece) piece = cache_.get(*holding.piece);
  return piece->rows<Row>(database()).at(process);
}

template <typename Row>
Slice::Rows<Row> Slice::touching(int64_t process, const Spans& times) {
  footprint().times[kTableOf<Row>].add(times.hull());
  Rows<Row> found;
  for (const Holding& holding : this->process(process).holdings) {
    if (!holding.bounds[kTableOf<Row>].meets(times)) continue;
    const auto had = std::ssize(found);
    for (const Row& row : rows_of<Row>(process, holding)) {
      if (row.start > times.hull().to) break;
      if (times.meets(row.extent())) found.push_back(&row);
    }
    std::inplace_merge(found.begin(), found.begin() + had, found.end(),
                       [](const Row* a, const Row* b) { return comes_before(*a, *b); });
  }
  return found;
}

template <typename Row>
Slice::Rows<Row> Slice::numbered(int64_t process, const Spans& correlations) {
  footprint().correlations[{process, kTableOf<Row>}].add(correlations.hull());
  Rows<Row> found;
  for (const Holding& holding : this->process(process).holdings) {
    if (!correlations.meets(holding.bounds[kTableOf<Row>].correlations)) continue;
    for (const Row& row : rows_of<Row>(process, holding)) {
      if (correlations.holds(row.correlation)) found.push_back(&row);
    }
  }
  return found;
}

}  // namespace kernwire::engine::derive
