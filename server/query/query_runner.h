#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <set>

#include "common/options/collector_limits.h"
#include "kernwire/internal/engine.pb.h"
#include "server/base/user_slots.h"
#include "server/fleet/live_sources.h"
#include "server/store/store.h"

namespace kernwire::server {

// An engine that reads the segment store itself. Thread-safe.
class RemoteEngine {
 public:
  virtual ~RemoteEngine() = default;

  // Throws Error.
  virtual void run(const std::vector<std::string>& session_ids, const std::string& sql,
                   int64_t patience_ns, const std::function<bool()>& abandoned,
                   const std::function<void(const v1::TablePart&)>& on_part) = 0;
};

// docs/reports.md gives these.
struct DerivationSizes {
  int64_t slice_records = 600'000;
  int64_t most_exact_records = 3'000'000;
};

// Runs SQL statements over one snapshot of some sessions. Thread-safe.
class QueryRunner {
 public:
  QueryRunner(Store& store, const LiveSources& live, QueryLimits limits, DerivationSizes sizes = {})
      : store_(store), live_(live), sizes_(sizes) {
    set_limits(limits);
  }

  // For the queries that begin from now on.
  void set_limits(QueryLimits limits) {
    timeout_ns_ = limits.timeout_ns;
    memory_bytes_ = limits.memory_bytes;
  }

  QueryLimits limits() const { return {timeout_ns_, memory_bytes_}; }

  // If the sessions have more unsealed records than a query could hold, waits for as long as
  // sealing makes progress. Throws Error.
  Snapshot snapshot_of(const std::vector<std::string>& session_ids,
                       const std::function<bool()>& abandoned);

  // Waits for a free query slot, and then runs the statements. With `with_progress`, `on_part` also
  // gets progress parts. Throws Error.
  void run(const std::vector<std::string>& session_ids,
           const std::vector<internal::Statement>& statements,
           const std::function<bool()>& abandoned,
           const std::function<void(const v1::TablePart&)>& on_part, const std::string& user = {},
           bool with_progress = false);
  // Like run(), on a snapshot from which files may have been taken out. So it keeps no summary.
  void run_on(const Snapshot& snapshot, const std::vector<internal::Statement>& statements,
              const std::function<bool()>& abandoned,
              const std::function<void(const v1::TablePart&)>& on_part, const std::string& user);
  // Runs a plan from preparation_for(), and returns whether it kept any summary. It takes no query
  // slot, and stops if a query starts making the same summaries.
  bool prepare(const Snapshot& snapshot, const std::vector<internal::Statement>& plan,
               const std::function<bool()>& abandoned);
  // As run(), on another engine.
  void run_remotely(RemoteEngine& engine, const std::vector<std::string>& session_ids,
                    const std::string& sql, const std::function<bool()>& abandoned,
                    const std::function<void(const v1::TablePart&)>& on_part,
                    const std::string& user);
  // Like run(), for an export. `request.session` is not read.
  void export_session(const std::string& session_id, const v1::ExportRequest& request,
                      const std::function<bool()>& abandoned,
                      const std::function<void(const v1::ExportPart&)>& on_part,
                      const std::string& user);

  int64_t running() const { return queries_.taken() + exports_.taken() + remote_queries_.taken(); }

 private:
  std::shared_ptr<void> take_turn(UserSlots& turns, const std::string& user,
                                  const std::string& what,
                                  const std::function<bool()>& abandoned) const;
  // The job's files stay readable for as long as `opened` lives.
  internal::QueryJob describe(const Snapshot& snapshot, bool with_output,
                              const std::function<bool()>& abandoned,
                              std::vector<LocalFile>& opened);
  // Notes, while the result lives, that a query has many summaries of these sessions to make.
  std::shared_ptr<void> catch_up(const std::vector<std::string>& session_ids);
  void run_plan(const Snapshot& snapshot, const std::vector<internal::Statement>& plan,
                const std::function<bool()>& abandoned,
                const std::function<void(const internal::EngineReply&)>& on_reply);

  Store& store_;
  const LiveSources& live_;
  const DerivationSizes sizes_;
  std::mutex mutex_;
  std::multiset<std::string> catching_up_;
  std::atomic<int64_t> timeout_ns_;
  std::atomic<int64_t> memory_bytes_;
  UserSlots queries_{8, 4};
  // Counted apart, since an export lasts as long as its reader likes.
  UserSlots exports_{4, 2};
  UserSlots remote_queries_{8, 4};
};

}  // namespace kernwire::server
