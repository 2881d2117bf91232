#include "server/engine/derive/slice.h"

namespace kernwire::engine::derive {

const GivenRows& Context::given_rows(const std::string& name) {
  footprint_.givens.insert(name);
  return givens_.rows(name, session_.id);
}

Stretches Context::given(const std::string& name, int64_t process, int64_t key) {
  const GivenRows& rows = given_rows(name);
  const auto found = rows.find({process, key});
  return {found == rows.end() ? std::span<const Stretch>() : found->second, footprint_.asked};
}

int64_t Context::given_value(const std::string& name, int64_t process, int64_t key) {
  const GivenRows& rows = given_rows(name);
  const auto found = rows.find({process, key});
  return found == rows.end() ? kNone : found->second.front().value;
}

IntegerMap<int64_t> Context::given_values(const std::string& name, int64_t process) {
  const GivenRows& rows = given_rows(name);
  IntegerMap<int64_t> values;
  for (auto row = rows.lower_bound({process, kNone});
       row != rows.end() && row->first.first == process; ++row)
    values[row->first.second] = row->second.front().value;
  return values;
}

Slice::Slice(Database& database, const Unit& unit, const Givens& givens, PieceCache& pieces,
             const Filter& filter, Interval own)
    : Context(database, *unit.session, givens),
      unit_(unit),
      cache_(pieces),
      filter_(filter),
      own_(own),
      samples_(std::ranges::lower_bound(unit.samples, own.from, {}, &Unit::Sample::time),
               std::ranges::upper_bound(unit.samples, own.to, {}, &Unit::Sample::time)) {
  const Spans time(own);
  const auto is_here = [&time](const Holding& holding) {
    return std::ranges::any_of(holding.bounds, [&time](const Bounds& b) { return b.meets(time); });
  };
  for (const auto& [id, process] : unit.processes) {
    if (filter.processes.has(id) && std::ranges::any_of(process->holdings, is_here))
      processes_.push_back(id);
  }
}

int64_t Slice::cell_of(int64_t time, size_t cells) const {
  if (session().is_exact || !own_.holds(time)) return time;
  const size_t stride = samples_.size() / cells + 1;
  size_t first = 0;
  for (size_t count = (samples_.size() + stride - 1) / stride; count > 1;) {
    const size_t half = count / 2;
    first += samples_[(first + half) * stride].time <= time ? half : 0;
    count -= half;
  }
  return first == 0 ? own_.from : samples_[first * stride].time;
}

LaneEnds Slice::lane_ends(int64_t id) {
  LaneEnds ends;
  for (const Holding& holding : process(id).holdings) {
    const Interval& starts = holding.bounds[kTableOf<Work>].starts;
    if (process(id).is_sampled || starts.from >= own_.from) continue;
    if (starts.to < own_.from) {
      for (const auto& [lane, end] : holding.lanes) ends[lane].add(end);
      continue;
    }
    const Lane* lane = nullptr;
    LaneEnd* end = nullptr;
    for (const Work& work : rows_of<Work>(id, holding)) {
      if (work.start >= own_.from) break;
      if (work.end() == kNone) continue;
      if (std::exchange(lane, work.lane) != work.lane) end = &ends[{lane->device, lane->stream}];
      end->add({work.end(), {work.start, work.correlation}});
    }
  }
  return ends;
}

void Slice::find_texts(Texts& texts) {
  for (const auto& [files, piece] : pieces_) piece->find_texts(texts);
}

}  // namespace kernwire::engine::derive
