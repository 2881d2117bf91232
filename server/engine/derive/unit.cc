#include "server/engine/derive/unit.h"

namespace kernwire::engine::derive {
namespace {

bool is_in(const Footprint& footprint, int64_t process, const Holding& holding) {
  for (size_t table = 0; table < kTables; ++table) {
    const Bounds& bounds = holding.bounds[table];
    if (bounds.rows == 0) continue;
    if (bounds.meets(Spans(footprint.times[table]))) return true;
    const auto numbers = footprint.correlations.find({process, table});
    if (numbers != footprint.correlations.end() && numbers->second.meets(bounds.correlations))
      return true;
  }
  return false;
}

}  // namespace

std::optional<uint64_t> Unit::key(const Footprint& footprint, const Givens& givens) const {
  uint64_t hash = session->stamp;
  std::set<int64_t> seen;
  for (const auto& [id, process] : processes) {
    for (const Holding& holding : process->holdings) {
      if (!is_in(footprint, id, holding)) continue;
      if (!holding.piece->segment) return std::nullopt;
      hash = mix(hash, static_cast<int64_t>(holding.piece->stamp));
      seen.insert(id);
    }
    if (!seen.contains(id)) continue;
    for (const int64_t fact : std::initializer_list<int64_t>{
             id, process->rank, process->is_sampled, process->has_dropped, process->has_kernels,
             process->has_stream_waits}) {
      hash = mix(hash, fact);
    }
  }
  // A GPU's rows go by the first process of its rank.
  for (const auto& [id, process] : processes) {
    if (seen.empty() || id > *seen.rbegin()) break;
    for (const int64_t device : process->devices)
      hash = mix(mix(mix(hash, id), process->rank), device);
  }
  return mix(hash, static_cast<int64_t>(givens.hash(session->id, footprint, seen)));
}

bool Unit::can_merge_under(const Filter& filter) const {
  std::map<std::pair<std::string, int64_t>, bool> is_gpu_chosen;
  for (const auto& [id, process] : processes) {
    const bool is_chosen = filter.processes.has(id);
    for (const int64_t device : process->devices) {
      if (is_chosen && !filter.devices.has(device)) return false;
      if (is_gpu_chosen.try_emplace({process->host, device}, is_chosen).first->second != is_chosen)
        return false;
    }
  }
  return !filter.goes_by_names();
}

std::vector<Interval> Unit::times_inside(const Filter& filter) const {
  std::vector<Interval> times = filter.inside;
  for (const auto& [id, process] : processes) {
    std::vector<Interval> launches;
    for (const Holding& holding : process->holdings) {
      const Bounds& calls = holding.bounds[kTableOf<Call>];
      if (meets_any(filter.inside, calls.starts)) launches.push_back(calls.correlations);
    }
    launches = joined(std::move(launches));
    for (const Holding& holding : process->holdings) {
      for (const Bounds& bounds :
           {holding.bounds[kTableOf<Work>], holding.bounds[kTableOf<Call>]}) {
        if (meets_any(launches, bounds.correlations)) times.push_back(bounds.starts);
      }
    }
  }
  return joined(std::move(times));
}

std::vector<Unit> units_of(const Session& session,
                           const std::map<int64_t, std::vector<Unit::Sample>>& samples) {
  std::map<int64_t, int64_t> leaders;
  const auto leader_of = [&leaders](int64_t source) {
    while (leaders.contains(source)) source = leaders[source];
    return source;
  };
  std::map<std::tuple<std::string, bool, int64_t>, int64_t> first_users;
  for (const auto& [id, process] : session.processes) {
    const auto share = [&, &process = process](bool is_rank, int64_t number) {
      const auto user = first_users.try_emplace({process.host, is_rank, number}, process.source);
      const int64_t a = leader_of(user.first->second), b = leader_of(process.source);
      if (a != b) leaders[std::max(a, b)] = std::min(a, b);
    };
    if (!process.devices.empty()) share(true, process.rank);
    for (const int64_t device : process.devices) share(false, device);
  }
  std::map<int64_t, Unit> units;
  for (const auto& [id, process] : session.processes) {
    Unit& unit = units[leader_of(process.source)];
    unit.processes[id] = &process;
    for (const Holding& holding : process.holdings) {
      for (const Bounds& bounds : holding.bounds) {
        unit.starts.add(bounds.starts);
        unit.has_untimed = unit.has_untimed || bounds.untimed > 0;
      }
    }
  }
  for (const auto& [source, list] : samples)
    std::ranges::copy(list, std::back_inserter(units[leader_of(source)].samples));
  std::vector<Unit> found;
  for (auto& [leader, unit] : units) {
    unit.session = &session;
    unit.first_source = leader;
    std::ranges::sort(unit.samples, {}, &Unit::Sample::time);
    found.push_back(std::move(unit));
  }
  return found;
}

std::shared_ptr<Piece> PieceCache::get(const PieceFiles& files) {
  const std::lock_guard lock(mutex_);
  const auto found =
      std::ranges::find(pieces_, &files, [](const auto& piece) { return &piece->files(); });
  if (found != pieces_.end()) {
    pieces_.splice(pieces_.begin(), pieces_, found);
  } else {
    pieces_.push_front(std::make_shared<Piece>(files));
  }
  std::shared_ptr<Piece> wanted = pieces_.front();
  size_t bytes = 0;
  pieces_.remove_if([&](const auto& piece) {
    return (bytes += piece->bytes()) > most_bytes_ && piece.use_count() == 1;
  });
  return wanted;
}

}  // namespace kernwire::engine::derive
