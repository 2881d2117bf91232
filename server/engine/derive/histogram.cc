#include "server/engine/derive/histogram.h"

#include <bit>
#include <cstddef>

namespace kernwire::engine::derive {
namespace {

constexpr int kFineBits = 7;

Interval values_of(int64_t bin) {
  const int64_t shift = std::max<int64_t>(0, (bin >> kFineBits) - 1);
  const int64_t first = (bin - (shift << kFineBits)) << shift;
  return {first, first + ((int64_t{1} << shift) - 1)};
}

std::vector<Histogram::Bin> count_alike(std::vector<int64_t>& numbers, Interval bounds) {
  std::vector<Histogram::Bin> bins;
  if (bounds.to - bounds.from < 16 * std::ssize(numbers)) {
    std::vector<uint32_t> counts(bounds.to - bounds.from + 1);
    for (const int64_t number : numbers) ++counts[number - bounds.from];
    bins.reserve(std::min(counts.size(), numbers.size()));
    for (int64_t i = 0; i < std::ssize(counts); ++i) {
      if (counts[i] > 0) bins.push_back({bounds.from + i, counts[i]});
    }
    return bins;
  }
  std::ranges::sort(numbers);
  bins.reserve(numbers.size());
  for (const int64_t number : numbers) {
    if (bins.empty() || bins.back().number != number) bins.push_back({number, 0});
    ++bins.back().count;
  }
  return bins;
}

}  // namespace

int64_t bin_of(int64_t value) {
  const auto width = static_cast<int64_t>(std::bit_width(static_cast<uint64_t>(value)));
  const int64_t shift = std::max<int64_t>(0, width - kFineBits - 1);
  return (shift << kFineBits) + (value >> shift);
}

void Histogram::settle(bool is_exact) {
  if (fresh.empty()) return;
  std::vector<int64_t> values = std::exchange(fresh, {});
  count = std::ssize(values);
  least = most = values.front();
  for (const int64_t value : values) {
    total = sum_of(total, value);
    least = std::min(least, value);
    most = std::max(most, value);
  }
  const double middle = mean();
  for (int64_t& value : values) {
    squares += (static_cast<double>(value) - middle) * (static_cast<double>(value) - middle);
    if (!is_exact) value = bin_of(value);
  }
  bins =
      count_alike(values, is_exact ? Interval{least, most} : Interval{bin_of(least), bin_of(most)});
}

void Histogram::merge(const Histogram& other) {
  if (other.count == 0) return;
  if (count > 0) {
    const double apart = other.mean() - mean();
    squares += apart * apart * static_cast<double>(count) * static_cast<double>(other.count) /
               static_cast<double>(count + other.count);
  }
  squares += other.squares;
  count += other.count;
  total = sum_of(total, other.total);
  least = least_of(least, other.least);
  most = std::max(most, other.most);
  const size_t had = bins.size();
  size_t at = 0;
  for (const Bin& bin : other.bins) {
    while (at < had && bins[at].number < bin.number) ++at;
    if (at < had && bins[at].number == bin.number) {
      bins[at].count += bin.count;
    } else {
      bins.push_back(bin);
    }
  }
  std::ranges::inplace_merge(bins, bins.begin() + static_cast<ptrdiff_t>(had), {}, &Bin::number);
}

double Histogram::median(bool is_exact) const {
  // A bin's values are taken to be evenly spread over it.
  const auto value_at = [&](int64_t place) {
    if (place == 0 || place == count - 1) return static_cast<double>(place == 0 ? least : most);
    auto bin = bins.begin();
    for (; place >= bin->count; ++bin) place -= bin->count;
    if (is_exact) return static_cast<double>(bin->number);
    const Interval values = values_of(bin->number);
    const int64_t first = std::max(values.from, least), last = std::min(values.to, most);
    return static_cast<double>(first) + static_cast<double>(last - first) *
                                            (static_cast<double>(place) + 0.5) /
                                            static_cast<double>(bin->count);
  };
  return (value_at((count - 1) / 2) + value_at(count / 2)) / 2;
}

}  // namespace kernwire::engine::derive
