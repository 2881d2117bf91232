#include "server/pool/pooled_live_sources.h"

#include <set>

#include "server/pool/postgres.h"

namespace kernwire::server {
namespace {

using Row = SqlDatabase::Row;

constexpr int64_t kFreshFor = 250 * kMillisecond;
constexpr int64_t kPostedControlLife = 24 * 3600 * kSecond;
constexpr auto kConfirmationPeriod = std::chrono::milliseconds(50);

}  // namespace

// In order of source, so that two collectors never wait for each other's rows.
void PooledLiveSources::announce(const Troubles& sources) {
  if (sources.empty()) return;
  std::vector<SqlDatabase::Values> rows;
  for (const auto& [source, trouble] : sources) rows.push_back({source, trouble});
  db_.insert(
      "live_sources (source, trouble)", rows,
      "ON CONFLICT (source) DO UPDATE SET seen_at_ns = now_ns(), trouble = excluded.trouble");
}

void PooledLiveSources::expect(const std::vector<std::string>& sources) {
  Troubles untroubled;
  for (const std::string& source : sources) untroubled[source] = "";
  announce(untroubled);
}

std::shared_ptr<const PooledLiveSources::Troubles> PooledLiveSources::read_all() const {
  auto all = std::make_shared<Troubles>();
  db_.execute("SELECT source, trouble FROM live_sources WHERE seen_at_ns > now_ns() - ?", {kGrace},
              [&](const Row& row) { (*all)[row.text(0)] = row.text(1); });
  const std::lock_guard lock(mutex_);
  read_at_ = monotonic_ns();
  return all_ = std::move(all);
}

std::shared_ptr<const PooledLiveSources::Troubles> PooledLiveSources::all_lately() const {
  std::unique_lock lock(mutex_);
  if (all_ && monotonic_ns() - read_at_ < kFreshFor) return all_;
  lock.unlock();
  return read_all();
}

bool PooledLiveSources::is_live(const SourceRecord& source) const {
  // Its collector may not have announced it yet.
  const int64_t now = realtime_ns() + membership_.clock_lead().correction;
  const bool is_new = had_agent(source) && now - source.active_at_ns < kGrace;
  return is_new || all_lately()->contains(source.id);
}

std::vector<std::string> PooledLiveSources::sources() const {
  const auto all = read_all();
  std::vector<std::string> ids;
  for (const auto& [source, trouble] : *all) ids.push_back(source);
  return ids;
}

std::string PooledLiveSources::trouble(const std::string& source) const {
  const auto all = all_lately();
  const auto found = all->find(source);
  return found == all->end() ? "" : found->second;
}

std::vector<std::string> PooledLiveSources::send(const std::vector<std::string>& sources,
                                                 const v1::RunControl& control) {
  const std::string positions = spaced(db_.run(
      "INSERT INTO controls (source, control, expires_at_ns) SELECT unnest(string_to_array(?, ' ')"
      "), ?, now_ns() + ? RETURNING position",
      spaced(sources), blob_of(control), kControlPatience));
  const int64_t deadline = monotonic_ns() + kControlPatience - kSecond;
  const std::string ours = " WHERE controls.position = ANY (string_to_array(?, ' ')::BIGINT[])";
  std::vector<std::string> waiting;
  do {
    std::this_thread::sleep_for(kConfirmationPeriod);
    waiting = db_.select(Row::first_text,
                         "SELECT source FROM controls JOIN sources ON source = id" + ours +
                             " AND source_end IS NULL",
                         positions);
  } while (!waiting.empty() && monotonic_ns() < deadline);
  db_.run("DELETE FROM controls" + ours, positions);
  return waiting;
}

void PooledLiveSources::post(const std::string& source, const v1::RunControl& control) {
  db_.run(
      "INSERT INTO controls (source, control, expires_at_ns) SELECT ?1, ?2, now_ns() + ?3 WHERE "
      "NOT EXISTS (SELECT FROM controls WHERE source = ?1 AND control = ?2)",
      source, blob_of(control), kPostedControlLife);
}

void PooledLiveSources::relay_controls() {
  const std::vector<Row> rows =
      db_.select(Row::whole,
                 "SELECT position, source, control FROM controls WHERE expires_at_ns > now_ns() "
                 "ORDER BY position");
  const Troubles ours = rows.empty() ? Troubles() : on_line();
  std::set<int64_t> wanted;
  std::vector<int64_t> delivered;
  for (const Row& row : rows) {
    const int64_t position = row.integer(0);
    wanted.insert(position);
    if (const auto relayed = relayed_.find(position); relayed != relayed_.end()) {
      if (!is_queued(relayed->second.first, relayed->second.second)) delivered.push_back(position);
    } else if (ours.contains(row.text(1))) {
      v1::RunControl control;
      control.ParseFromString(row.text(2));
      relayed_[position] = {row.text(1), queue(row.text(1), control)};
    }
  }
  std::erase_if(relayed_, [&](const auto& entry) {
    if (!wanted.contains(entry.first)) unqueue(entry.second.first, entry.second.second);
    return !wanted.contains(entry.first);
  });
  if (delivered.empty()) return;
  db_.run("DELETE FROM controls WHERE position = ANY (string_to_array(?, ' ')::BIGINT[])",
          spaced(delivered));
}

}  // namespace kernwire::server
