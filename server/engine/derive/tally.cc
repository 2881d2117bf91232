#include "server/engine/derive/tally.h"

#include <map>

#include "common/os/error.h"
#include "common/text/text.h"

namespace kernwire::engine::derive {
namespace {

std::vector<std::vector<std::string>> words_of(std::string_view list) {
  std::vector<std::vector<std::string>> entries;
  for (const std::string& entry : split(list, ',')) {
    std::vector<std::string> words = split(entry, ' ');
    std::erase(words, "");
    if (!words.empty()) entries.push_back(std::move(words));
  }
  return entries;
}

Layout::Type type_of(const std::string& last_word) {
  if (last_word == "text") return Layout::Type::kText;
  return last_word == "flag" ? Layout::Type::kFlag : Layout::Type::kInteger;
}

}  // namespace

Layout::Layout(std::string its_name, std::string_view key_list, std::string_view measures,
               std::string_view histogram_list, Rows its_rows)
    : name(std::move(its_name)), rows(its_rows) {
  const std::map<std::string, Merge> merges = {
      {"sum", Merge::kSum}, {"min", Merge::kMin}, {"max", Merge::kMax}, {"with", Merge::kWith}};
  for (const auto& words : words_of(key_list))
    columns.push_back({words[0], Merge::kKey, type_of(words.back())});
  keys = columns.size();
  for (const auto& words : words_of(measures))
    columns.push_back({words.at(1), merges.at(words[0]), type_of(words.back())});
  for (const auto& words : words_of(histogram_list)) histograms.push_back(words[0]);
}

Tally::Tally(const Layout& layout)
    : layout_(&layout),
      keys_(layout.keys),
      width_(layout.columns.size()),
      histograms_each_(layout.histograms.size()),
      slots_(16) {
  for (size_t i = keys_; i < width_; ++i) merges_.push_back(layout.columns[i].merge);
}

Histogram* Tally::append(size_t slot, const int64_t* keys, const int64_t* measures) {
  cells_.insert(cells_.end(), keys, keys + keys_);
  cells_.insert(cells_.end(), measures, measures + (width_ - keys_));
  if (layout_->rows == Layout::kListed) return nullptr;
  const size_t rows = size();
  histograms_.resize(rows * histograms_each_);
  slots_[slot] = static_cast<uint32_t>(rows);
  if (2 * rows > slots_.size()) {
    slots_.assign(4 * slots_.size(), 0);
    for (size_t number = 0; number < rows; ++number) {
      uint64_t hash = 0;
      for (size_t i = 0; i < keys_; ++i) hash = mix(hash, row(number)[i]);
      while (slots_[hash & (slots_.size() - 1)] != 0) ++hash;
      slots_[hash & (slots_.size() - 1)] = static_cast<uint32_t>(number + 1);
    }
  }
  return histograms_.data() + (rows - 1) * histograms_each_;
}

void Tally::refuse_row() const {
  throw Error(ErrorCode::kInternal, "a row does not fit the layout of " + layout_->name + ".");
}

void Tally::settle(bool is_exact) {
  for (Histogram& histogram : histograms_) histogram.settle(is_exact);
}

void Tally::merge(const Tally& other, const std::function<bool(int64_t&)>& keep) {
  std::vector<int64_t> cells(width_);
  for (size_t number = 0, rows = other.size(); number < rows; ++number) {
    std::copy_n(other.row(number), width_, cells.begin());
    if (keep && !keep(cells[0])) continue;
    Histogram* own = add_row(cells.data());
    for (const Histogram& more : other.histograms(number)) own++->merge(more);
  }
}

const Tally& Summary::operator[](std::string_view name) const {
  for (const Tally& tally : tallies) {
    if (tally.layout().name == name) return tally;
  }
  throw Error(ErrorCode::kInternal, "there is no tally " + std::string(name) + ".");
}

Tally& Summary::operator[](std::string_view name) {
  return const_cast<Tally&>(std::as_const(*this)[name]);
}

size_t Summary::rows() const {
  size_t rows = 0;
  for (const Tally& tally : tallies) rows += tally.size();
  return rows;
}

void Summary::merge(const Summary& other) {
  for (size_t i = 0; i < tallies.size(); ++i) tallies[i].merge(other.tallies[i]);
  texts.insert(other.texts.begin(), other.texts.end());
}

}  // namespace kernwire::engine::derive
