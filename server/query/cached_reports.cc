#include "server/query/cached_reports.h"

#include <fmt/format.h>

#include <array>

#include "common/crypto/sha256.h"
#include "common/cuda/communication.h"
#include "common/os/host.h"
#include "server/analysis/reports.h"
#include "server/fleet/session_state.h"
#include "server/query/engine_process.h"
#include "server/query/report_file.h"

namespace kernwire::server {
namespace {

using Emit = std::function<void(const v1::TablePart&)>;

// What `report` and `run` print, the quickest first.
constexpr std::array kUsualSections = {"overview",    "notes", "kernels", "transfers",
                                       "utilization", "busy",  "hang",    "step_summary"};
// About a million records. Below that, a report is quick anyway.
constexpr int64_t kLargeSessionBytes = 4 << 20;
constexpr size_t kMostKeptBytes = 4 << 20;

bool is_large(const Snapshot& snapshot) {
  int64_t bytes = 0;
  for (const SegmentFile& file : snapshot.segment_files) bytes += file.bytes.value_or(0);
  return bytes >= kLargeSessionBytes;
}

// Sends a report's tables in their order, some from files and the rest from the engine, and keeps
// those that the engine gave whole.
class Merger {
 public:
  Merger(std::vector<internal::Statement> sections, fs::path folder, std::string key, Emit emit)
      : sections_(std::move(sections)),
        folder_(std::move(folder)),
        key_(std::move(key)),
        emit_(std::move(emit)) {}

  std::vector<internal::Statement> find_missing() {
    std::vector<internal::Statement> missing;
    for (const internal::Statement& section : sections_) {
      auto& table = found_[section.name()];
      if (!table) table = read_report_file(folder_ / section.name(), key_);
      if (!table) missing.push_back(section);
    }
    return missing;
  }

  void add(const v1::TablePart& part) {
    if (!part.name().empty()) {
      finish_table();
      ++next_;
      growing_.emplace();
    }
    emit_(part);
    if (growing_) growing_->MergeFrom(part);
    if (growing_ && growing_->ByteSizeLong() > kMostKeptBytes) growing_.reset();
  }

  // Also sends those from files that come next.
  void finish_table() {
    if (growing_) {
      const int64_t limit = sections_[next_ - 1].limit();
      if (limit == 0 || growing_->rows_size() < limit)
        write_report_file(folder_ / growing_->name(), key_, *growing_);
      growing_.reset();
    }
    for (; next_ < sections_.size() && found_[sections_[next_].name()]; ++next_) {
      v1::TablePart& table = *found_[sections_[next_].name()];
      const int64_t limit = sections_[next_].limit();
      while (limit > 0 && table.rows_size() > limit) table.mutable_rows()->RemoveLast();
      emit_(table);
    }
  }

 private:
  const std::vector<internal::Statement> sections_;
  const fs::path folder_;
  const std::string key_;
  const Emit emit_;
  std::map<std::string, std::optional<v1::TablePart>> found_;
  size_t next_ = 0;
  std::optional<v1::TablePart> growing_;
};

}  // namespace

std::string CachedReports::key_of(const Snapshot& snapshot) const {
  if (snapshot.sessions.empty()) return {};
  for (const auto& [source, files] : snapshot.journals) {
    if (!files.empty()) return {};
  }
  v1::Session session = describe_session(snapshot.sessions.front(), live_);
  if (session.state() == "running") return {};
  Sha256 key;
  key.add((*session.mutable_tags())[kCommunicationTag] + '\0');
  // No section reads the rest of these, and their order is not fixed.
  session.clear_tags();
  session.clear_environment();
  key.add(session.SerializeAsString());
  for (const SourceRecord& source : snapshot.sessions.front().sources)
    key.add(fmt::format("{} {};", source.end_sequence, source.sealed_sequence));
  // The two programs hold the SQL.
  key.add(stamp_of_file("/proc/self/exe")).add(stamp_of_file(EngineProcess::program()));
  for (const SegmentFile& file : snapshot.segment_files) key.add(store_.stamp_of(file));
  return key.finish();
}

std::shared_ptr<void> CachedReports::take_turn(const std::string& session) {
  const std::lock_guard lock(mutex_);
  if (!busy_.insert(session).second) return nullptr;
  return {this, [this, session](void*) {
            const std::lock_guard leaving(mutex_);
            busy_.erase(session);
          }};
}

void CachedReports::report(const std::string& session, const v1::ReportRequest& request,
                           const std::function<bool()>& abandoned, const Emit& emit,
                           const std::string& user) {
  answer(session, report_statements(request), abandoned, emit, user);
}

void CachedReports::answer(const std::string& session,
                           const std::vector<internal::Statement>& statements,
                           const std::function<bool()>& abandoned, const Emit& emit,
                           const std::string& user) {
  const Snapshot snapshot = queries_.snapshot_of({session}, abandoned);
  const bool is_plain = std::ranges::none_of(statements, [](const internal::Statement& statement) {
    return statement.is_setup() || statement.limit() > 0 || statement.by_column();
  });
  const std::string key = is_plain ? key_of(snapshot) : "";
  if (key.empty()) return queries_.run_on(snapshot, statements, abandoned, emit, user);

  Merger merger(statements, store_.report_folder(session), key, emit);
  std::vector<internal::Statement> missing = merger.find_missing();
  const auto is_usual = [](const internal::Statement& section) {
    return std::ranges::count(kUsualSections, section.name()) > 0;
  };
  // Whoever has the turn is likely to be working out the same, and two at once take twice as long.
  std::shared_ptr<void> turn;
  while (is_large(snapshot) && std::ranges::any_of(missing, is_usual) && !turn && !abandoned()) {
    turn = take_turn(session);
    if (!turn) std::this_thread::sleep_for(std::chrono::milliseconds(20));
    missing = merger.find_missing();
  }
  if (!missing.empty()) {
    queries_.run_on(
        snapshot, missing, abandoned, [&merger](const v1::TablePart& part) { merger.add(part); },
        user);
  }
  merger.finish_table();
}

void CachedReports::prepare_soon(const std::string& session) {
  const std::lock_guard lock(mutex_);
  due_.insert(session);
}

void CachedReports::prepare_what_is_due() {
  std::unique_lock lock(mutex_);
  const auto next = due_.empty() ? decltype(due_)::node_type() : due_.extract(due_.begin());
  lock.unlock();
  if (!next) return;
  if (const Snapshot now = store_.snapshot({next.value()}); !is_large(now) || key_of(now).empty())
    return;
  EngineProcess::give_way_to_others();
  v1::ReportRequest request;
  request.mutable_sections()->Add(kUsualSections.begin(), kUsualSections.end());
  try {
    report(next.value(), request, [this] { return stopping_.load(); }, [](const auto&) {}, "");
  } catch (const Error& error) {
    if (!stopping_)
      throw Error(error.code(),
                  "did not prepare the report of session " + next.value() + ": " + error.what());
  }
}

}  // namespace kernwire::server
