// Containers for more items than fit in memory. Items go to a scratch file byte for byte.
#pragma once

#include <algorithm>
#include <cstring>
#include <memory>
#include <queue>
#include <type_traits>
#include <utility>
#include <vector>

#include "common/import/formats/scratch_file.h"

namespace kernwire::readers {

// Runs of items on disk. The file is made when the first run is written.
template <typename Item>
class SpilledRuns {
  static_assert(std::is_trivially_copyable_v<Item>);

 public:
  size_t size() const { return runs_.size(); }

  void write(const std::vector<Item>& items) {
    if (!scratch_) scratch_ = std::make_unique<ScratchFile>();
    runs_.push_back(scratch_->append(
        {reinterpret_cast<const char*>(items.data()), items.size() * sizeof(Item)}));
  }

  // The run's next few items. None once all have been read.
  std::vector<Item> read_more(size_t run) {
    constexpr size_t kItemsPerRead = 1024;
    ScratchFile::Piece& rest = runs_[run];
    const uint64_t bytes = std::min<uint64_t>(rest.size, kItemsPerRead * sizeof(Item));
    if (bytes == 0) return {};
    std::vector<Item> items(bytes / sizeof(Item));
    std::memcpy(items.data(), scratch_->read({rest.offset, bytes}).data(), bytes);
    rest = {rest.offset + bytes, rest.size - bytes};
    return items;
  }

 private:
  std::unique_ptr<ScratchFile> scratch_;
  std::vector<ScratchFile::Piece> runs_;
};

// Gives items back in the order in which they were added.
template <typename Item>
class SpilledList {
 public:
  void add(const Item& item) {
    items_.push_back(item);
    if (items_.size() < kItemsInMemory) return;
    runs_.write(items_);
    items_.clear();
  }

  // Leaves the list empty.
  template <typename Consume>
  void drain(const Consume& consume) {
    for (size_t run = 0; run < runs_.size(); ++run) {
      for (auto items = runs_.read_more(run); !items.empty(); items = runs_.read_more(run))
        for (const Item& item : items) consume(item);
    }
    for (const Item& item : items_) consume(item);
    *this = {};
  }

 private:
  static constexpr size_t kItemsInMemory = 1 << 14;

  std::vector<Item> items_;
  SpilledRuns<Item> runs_;
};

// Gives items back in the order of their operator<. Equal items keep their order.
template <typename Item>
class SpilledSorter {
 public:
  explicit SpilledSorter(size_t items_in_memory = 1 << 17) : items_in_memory_(items_in_memory) {}

  void add(const Item& item) {
    items_.push_back(item);
    if (items_.size() >= items_in_memory_) spill();
  }

  // Leaves the sorter empty.
  template <typename Consume>
  void drain(const Consume& consume) {
    if (runs_.size() == 0) {
      std::stable_sort(items_.begin(), items_.end());
      for (const Item& item : items_) consume(item);
    } else {
      spill();
      items_.shrink_to_fit();
      merge(consume);
    }
    *this = SpilledSorter(items_in_memory_);
  }

 private:
  void spill() {
    std::stable_sort(items_.begin(), items_.end());
    runs_.write(items_);
    items_.clear();
  }

  template <typename Consume>
  void merge(const Consume& consume) {
    std::vector<std::vector<Item>> buffers(runs_.size());
    std::vector<size_t> used(runs_.size());
    const auto is_later = [&](size_t a, size_t b) {
      const Item& of_a = buffers[a][used[a]];
      const Item& of_b = buffers[b][used[b]];
      return a > b ? !(of_a < of_b) : of_b < of_a;
    };
    std::priority_queue<size_t, std::vector<size_t>, decltype(is_later)> waiting(is_later);
    const auto has_more = [&](size_t run) {
      if (used[run] == buffers[run].size()) {
        buffers[run] = runs_.read_more(run);
        used[run] = 0;
      }
      return !buffers[run].empty();
    };
    for (size_t run = 0; run < runs_.size(); ++run) {
      if (has_more(run)) waiting.push(run);
    }
    while (!waiting.empty()) {
      const size_t run = waiting.top();
      waiting.pop();
      // Runs mostly follow one another, so this seldom has to change to another.
      while (has_more(run) && (waiting.empty() || is_later(waiting.top(), run)))
        consume(buffers[run][used[run]++]);
      if (has_more(run)) waiting.push(run);
    }
  }

  size_t items_in_memory_;
  std::vector<Item> items_;
  SpilledRuns<Item> runs_;
};

}  // namespace kernwire::readers
