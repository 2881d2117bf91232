// What only a whole session can tell, such as its steps and pauses. The SQL in analysis/givens/
// works that out, and derivers look it up.
#pragma once

#include <span>

#include "server/engine/database.h"
#include "server/engine/derive/footprint.h"

namespace kernwire::engine::derive {

struct Stretch : Interval {
  int64_t value;
};

// One session's rows of one given, by process and key, in order of time. Either may be kNone.
using GivenRows = std::map<std::pair<int64_t, int64_t>, std::vector<Stretch>>;

// Some stretches, and the footprint that notes which times were asked about.
class Stretches {
 public:
  Stretches(std::span<const Stretch> rows, Interval& asked) : rows_(rows), asked_(&asked) {}

  std::span<const Stretch> during(Interval time) const {
    asked_->add(time);
    return within(rows_, time);
  }
  // The one that began last, of those that hold this time.
  const Stretch* at(int64_t time) const {
    if (time == kNone) return nullptr;
    asked_->add(time);
    if (hint_ >= rows_.size() || rows_[hint_].from > time ||
        (hint_ + 1 < rows_.size() && rows_[hint_ + 1].from <= time)) {
      hint_ = std::ranges::upper_bound(rows_, time, {}, &Stretch::from) - rows_.begin() - 1;
    }
    return hint_ < rows_.size() && time <= rows_[hint_].to ? &rows_[hint_] : nullptr;
  }
  int64_t value_at(int64_t time) const {
    const Stretch* found = at(time);
    return found != nullptr ? found->value : kNone;
  }

  static std::span<const Stretch> within(std::span<const Stretch> rows, Interval time) {
    const auto first = std::ranges::lower_bound(rows, time.from, {}, &Stretch::to);
    return {first, std::ranges::upper_bound(first, rows.end(), time.to, {}, &Stretch::from)};
  }

 private:
  std::span<const Stretch> rows_;
  Interval* asked_;
  mutable size_t hint_ = 0;
};

class Givens {
 public:
  // `select` gives a session, a process, a key, the first and last time, and a value. The key may
  // be a text. A row with no times is not about time.
  void read(Database& database, const std::string& name, const std::string& select);
  // Throws Error if it has not been read.
  const GivenRows& rows(const std::string& name, const std::string& session) const;
  // Of all that the footprint has seen of them. It has seen the timeless rows of `processes` only.
  uint64_t hash(const std::string& session, const Footprint& footprint,
                const std::set<int64_t>& processes) const;

 private:
  std::map<std::string, std::map<std::string, GivenRows>> rows_;  // by name and session
};

}  // namespace kernwire::engine::derive
