#include "server/fleet/retention.h"

#include <fmt/format.h>

#include <variant>

#include "common/os/error.h"
#include "common/os/log.h"
#include "common/values/units.h"
#include "server/base/setting_names.h"
#include "server/fleet/session_state.h"
#include "server/store/disk_check.h"

namespace kernwire::server {
namespace {

constexpr int64_t kSweepPause = 2 * kSecond;
// A session that has been silent for less than this may be behind a broken link, with its program
// still running.
constexpr int64_t kPresumedDeadAfter = 24 * 3600 * kSecond;
constexpr int64_t kUsageLifetime = 10 * kSecond;
// Someone who is refused will remove a session and try again at once.
constexpr int64_t kRefusalLifetime = 50 * kMillisecond;
// Measuring holds up every upload, and each refused task asks again and again.
constexpr int64_t kRestsPerMeasurement = 20;

}  // namespace

Retention::Retention(Store& store, const LiveSources& live, StoragePolicy policy)
    : store_(store), live_(live) {
  set_policy(std::move(policy));
}

void Retention::set_policy(StoragePolicy policy) {
  sweeping_.reset();
  const std::lock_guard lock(mutex_);
  policy_ = std::move(policy);
  if (policy_.keep_for_ns > 0 || policy_.keep_bytes > 0)
    sweeping_.emplace(
        kSweepPause, [this] { sweep(realtime_ns() + store_.clock_lead().correction); },
        kRestsPerMeasurement);
}

void Retention::require_free_disk(std::optional<int64_t> min_free_bytes) const {
  // In a pool the disk holds only a cache and what is on its way, so `rm` would make no room.
  if (store_.keeps_journals()) require_reserve(store_.directory(), min_free_bytes);
}

void Retention::require_room(const std::string& user) {
  std::unique_lock lock(mutex_);
  const std::optional<int64_t> min_free_bytes = policy_.min_free_bytes;
  lock.unlock();  // a network file system may take its time
  require_free_disk(min_free_bytes);
  lock.lock();
  const auto own = policy_.user_quota_bytes.find(user);
  const int64_t quota = own == policy_.user_quota_bytes.end() ? policy_.quota_bytes : own->second;
  if (quota == 0) return;
  const int64_t now = monotonic_ns();
  if (now - fresh_until_ > (bytes_by_user_[user] >= quota ? kRefusalLifetime : kUsageLifetime)) {
    bytes_by_user_.clear();
    for (const SessionUsage& session : store_.upkeep().usage(false).sessions)
      bytes_by_user_[session.owner] += session.bytes;
    fresh_until_ = now + std::min(kUsageLifetime, kRestsPerMeasurement * (monotonic_ns() - now));
  }
  if (bytes_by_user_[user] < quota) return;
  throw Error(
      ErrorCode::kExhausted,
      fmt::format("{} has {} stored, and a quota of {}. Make room with `kernwire rm`, or raise {}.",
                  user, format_size(bytes_by_user_[user]), format_size(quota),
                  setting_name(own == policy_.user_quota_bytes.end() ? "quota" : "user-quota")));
}

void Retention::count_stored(const std::string& user, int64_t bytes) {
  const std::lock_guard lock(mutex_);
  bytes_by_user_[user] += bytes;
}

bool Retention::may_go_whole(const SessionUsage& session, int64_t now_ns) const {
  if (session.has_ended) return true;
  const int64_t silence = now_ns - session.active_at_ns;
  if (silence < kPresumedDeadAfter && (policy_.keep_for_ns == 0 || silence < policy_.keep_for_ns))
    return false;
  const auto record = store_.session(session.id);
  return record && describe_session(*record, live_).state() != "running";
}

void Retention::remove(const SessionUsage& session, const char* reason) {
  store_.remove_session(session.id);
  expired_bytes_ += session.bytes;
  log_line(fmt::format("removed session {} of {}, for {}", session.id, session.owner, reason));
  v1::AuditEntry entry;
  entry.set_time_ns(realtime_ns());
  entry.set_action("expire");
  entry.set_session(session.id);
  entry.set_detail(fmt::format("of {}, for {}", session.owner, reason));
  store_.catalogue().access().add_audit_entry(entry);
}

// Deletes the oldest first, whether that is a session that has ended or a segment of a running one.
void Retention::sweep(int64_t now_ns) {
  if (!store_.upkeep().is_caretaker()) return;
  const Upkeep::Usage usage = store_.upkeep().usage(true);
  std::map<std::string, SessionUsage> whole;
  std::multimap<int64_t, std::variant<const SessionUsage*, SegmentUsage>> by_age;
  int64_t total = 0;
  for (const SessionUsage& session : usage.sessions) {
    total += session.bytes;
    if (may_go_whole(session, now_ns))
      by_age.emplace(session.active_at_ns, &(whole[session.id] = session));
  }
  for (const SegmentUsage& segment : usage.expirable) {
    if (!whole.contains(segment.session)) by_age.emplace(segment.sealed_at_ns, segment);
  }
  for (const auto& [time, candidate] : by_age) {
    const bool too_old = policy_.keep_for_ns > 0 && now_ns - time > policy_.keep_for_ns;
    if (!too_old && (policy_.keep_bytes == 0 || total <= policy_.keep_bytes)) return;
    if (const auto* segment = std::get_if<SegmentUsage>(&candidate)) {
      // If this fails, compaction has replaced the segment. Stop, so that newer data is not deleted
      // before it.
      if (!store_.upkeep().expire_segment(*segment)) return;
      expired_bytes_ += segment->bytes;
      total -= segment->bytes;
    } else {
      remove(*std::get<0>(candidate), too_old ? "--keep-for" : "--keep-size");
      total -= std::get<0>(candidate)->bytes;
    }
  }
}

}  // namespace kernwire::server
