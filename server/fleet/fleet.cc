#include "server/fleet/fleet.h"

namespace kernwire::server {

Error Fleet::name_taken(const std::string& name) {
  return {ErrorCode::kExists,
          "an agent named '" + name + "' is connected already. Give this one another --name."};
}

Fleet::Seat::Seat(Fleet& fleet, const Member& member) : fleet_(fleet), name_(member.agent.name()) {
  {
    const std::lock_guard lock(fleet_.mutex_);
    if (!fleet_.entries_.try_emplace(name_, Entry{member, {}}).second) throw name_taken(name_);
  }
  try {
    fleet_.on_seated(member);
  } catch (...) {
    fleet_.unseat(name_);
    throw;
  }
}

Fleet::Seat::~Seat() {
  fleet_.unseat(name_);
}

void Fleet::unseat(const std::string& name) {
  {
    const std::lock_guard lock(mutex_);
    entries_.erase(name);
  }
  on_left(name);
}

bool Fleet::is_seated(const std::string& name) const {
  const std::lock_guard lock(mutex_);
  return entries_.contains(name);
}

void Fleet::choosing(const std::function<void()>& work) {
  const std::lock_guard lock(choosing_);
  work();
}

std::optional<v1::Assignment> Fleet::Seat::next(std::chrono::milliseconds patience) {
  std::unique_lock lock(fleet_.mutex_);
  auto& waiting = fleet_.entries_.at(name_).waiting;
  if (!fleet_.assigned_.wait_until(lock, std::chrono::system_clock::now() + patience,
                                   [&] { return !waiting.empty(); })) {
    return std::nullopt;
  }
  v1::Assignment assignment = std::move(waiting.front());
  waiting.pop_front();
  return assignment;
}

std::vector<Fleet::Member> Fleet::seated() const {
  const std::lock_guard lock(mutex_);
  std::vector<Member> all;
  all.reserve(entries_.size());
  for (const auto& [name, entry] : entries_) all.push_back(entry.member);
  return all;
}

void Fleet::set_health(const Member& report) {
  constexpr size_t kMostBytes = 256 << 10;
  if (report.agent.ByteSizeLong() > kMostBytes) {
    throw Error(ErrorCode::kInvalid, "a report of GPUs is limited to 256 KiB.");
  }
  std::unique_lock lock(mutex_);
  const auto entry = entries_.find(report.agent.name());
  if (entry == entries_.end()) {
    throw Error(ErrorCode::kPrecondition, "no agent of that name is connected. Call Attend first.");
  }
  if (entry->second.member.token_id != report.token_id) {
    throw Error(ErrorCode::kDenied, "a token may report only the GPUs of its own agent.");
  }
  std::map<std::string_view, const v1::Gpu*> by_uuid;
  for (const v1::Gpu& gpu : report.agent.gpus()) by_uuid[gpu.uuid()] = &gpu;
  for (v1::Gpu& gpu : *entry->second.member.agent.mutable_gpus()) {
    gpu.clear_health();
    const auto newest = by_uuid.extract(gpu.uuid());
    if (newest) *gpu.mutable_health() = newest.mapped()->health();
  }
  const Member changed = entry->second.member;
  lock.unlock();
  on_changed(changed);
}

bool Fleet::assign(const std::string& name, const v1::Assignment& assignment) {
  const std::lock_guard lock(mutex_);
  const auto entry = entries_.find(name);
  if (entry == entries_.end()) return false;
  entry->second.waiting.push_back(assignment);
  assigned_.notify_all();
  return true;
}

}  // namespace kernwire::server
