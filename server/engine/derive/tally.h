// A table whose rows merge: those with the same keys become one.
#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <span>
#include <string>

#include "server/engine/derive/histogram.h"

namespace kernwire::engine::derive {

template <typename Value>
using IntegerMap = boost::unordered_flat_map<int64_t, Value>;
// By key_of().
using Texts = IntegerMap<std::string>;

// What a tally holds, and the SQL table that it becomes.
struct Layout {
  enum class Merge : uint8_t { kKey, kSum, kMin, kMax, kWith };
  enum class Type : uint8_t { kInteger, kText, kFlag };
  struct Column {
    std::string name;
    Merge merge;
    Type type;
  };
  enum Rows : uint8_t {
    kByProcess,  // SQL gets `process`, `host` and `rank`
    kBySession,  // the processes' rows are merged, once the filter has chosen among them
    kListed,     // as kByProcess, but no two rows merge
  };

  // Each list has commas between its columns, and the first key is always the process. A column is
  // `[sum|min|max|with] NAME [text|flag]`. A `with` column goes with the `min` or `max` before it.
  // In SQL a histogram H is H_count, H_total, H_mean, H_median, H_min, H_max and H_stddev.
  Layout(std::string name, std::string_view keys, std::string_view measures = "",
         std::string_view histograms = "", Rows rows = kByProcess);

  std::string name;
  std::vector<Column> columns;
  size_t keys;
  std::vector<std::string> histograms;
  Rows rows;
};

class Tally {
 public:
  explicit Tally(const Layout& layout);

  const Layout& layout() const { return *layout_; }
  size_t size() const { return cells_.size() / width_; }
  const int64_t* row(size_t number) const { return &cells_[number * width_]; }
  std::span<const Histogram> histograms(size_t number) const {
    return {histograms_.data() + number * histograms_each_, histograms_each_};
  }

  // These return the row's histograms, which last until the next call.
  template <size_t Keys, size_t Measures>
  Histogram* add(const int64_t (&keys)[Keys], const int64_t (&measures)[Measures]) {
    if (Keys != keys_ || Keys + Measures != width_) refuse_row();
    return add(keys, Keys, measures, Measures);
  }
  template <size_t Keys>
  Histogram* add(const int64_t (&keys)[Keys]) {
    if (Keys != keys_ || Keys != width_) refuse_row();
    return add(keys, Keys, keys, 0);
  }
  Histogram* add_row(const int64_t* cells) {
    return add(cells, keys_, cells + keys_, width_ - keys_);
  }

  // For a kListed layout. Returns the cells of that many new rows, for the caller to fill.
  std::span<int64_t> add_rows(size_t rows) {
    cells_.resize(cells_.size() + rows * width_);
    return std::span(cells_).last(rows * width_);
  }

  void settle(bool is_exact);
  // Both must be settled. `keep` may change a row's process, or refuse the row.
  void merge(const Tally& other, const std::function<bool(int64_t& process)>& keep = {});

 private:
  // Inlined, so that each caller's loops are unrolled and its branches predicted.
  [[gnu::always_inline]] Histogram* add(const int64_t* keys, size_t key_count,
                                        const int64_t* measures, size_t measure_count) {
    uint64_t hash = 0;
    for (size_t i = 0; i < key_count; ++i) hash = mix(hash, keys[i]);
    size_t slot = hash & (slots_.size() - 1);
    for (; slots_[slot] != 0; slot = (slot + 1) & (slots_.size() - 1)) {
      const size_t number = slots_[slot] - 1;
      int64_t* cells = &cells_[number * (key_count + measure_count)];
      int64_t difference = 0;
      for (size_t i = 0; i < key_count; ++i) difference |= cells[i] ^ keys[i];
      if (difference != 0) continue;
      combine(cells + key_count, measures, measure_count);
      return histograms_.data() + number * histograms_each_;
    }
    return append(slot, keys, measures);
  }

  [[gnu::always_inline]] void combine(int64_t* cells, const int64_t* more, size_t count) const {
    using enum Layout::Merge;
    bool is_better = false;
    for (size_t i = 0; i < count; ++i) {
      const Layout::Merge merge = merges_[i];
      if (merge == kSum) {
        cells[i] = sum_of(cells[i], more[i]);
        continue;
      }
      if (merge != kWith && more[i] == cells[i]) {
        // A tie must not depend on the order of the rows.
        is_better = i + 1 < count && merges_[i + 1] == kWith && more[i + 1] < cells[i + 1];
      } else if (merge != kWith) {
        is_better = merge == kMax ? more[i] > cells[i] : least_of(more[i], cells[i]) == more[i];
      }
      if (is_better) cells[i] = more[i];
    }
  }

  Histogram* append(size_t slot, const int64_t* keys, const int64_t* measures);
  [[noreturn]] void refuse_row() const;

  const Layout* layout_;
  size_t keys_, width_, histograms_each_;
  std::vector<Layout::Merge> merges_;
  std::vector<int64_t> cells_;
  std::vector<Histogram> histograms_;
  std::vector<uint32_t> slots_;  // a row's number and 1, or 0
};

// What one deriver makes of some records.
struct Summary {
  explicit Summary(const std::vector<Layout>& layouts) : tallies(layouts.begin(), layouts.end()) {}

  Tally& operator[](std::string_view name);
  const Tally& operator[](std::string_view name) const;
  size_t rows() const;
  void merge(const Summary& other);

  std::vector<Tally> tallies;
  Texts texts;
};

}  // namespace kernwire::engine::derive
