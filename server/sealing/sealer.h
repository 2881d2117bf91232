#pragma once

#include <atomic>
#include <condition_variable>
#include <map>
#include <mutex>
#include <thread>

#include "server/store/store.h"

namespace kernwire::server {

class EngineProcess;

// Turns journal files into Parquet segments, on threads of its own. A failure loses nothing: the
// journal stays, and sealing is tried again later.
class Sealer {
 public:
  using OnSealed = std::function<void(const std::string& session)>;

  explicit Sealer(Store& store, int64_t seal_age_ns = Journal::kDefaultSealAge,
                  OnSealed on_sealed = {});
  // For a short while, goes on sealing the sources that have ended. In a pool, it seals all
  // sources.
  ~Sealer();

  int64_t sealed() const { return sealed_; }
  int64_t failures() const { return failures_; }

 private:
  // A thread's engines. Starting one takes as long as sealing 200,000 records, so they are kept for
  // a while.
  struct Engines {
    std::vector<std::unique_ptr<EngineProcess>> processes;
    bool have_grown = false;
    int64_t kept_until = 0;
  };

  void run();
  // True if it sealed anything.
  bool seal_what_is_due(bool stopping, Engines& engines);
  int64_t seal_age_of(const Journal& journal) const;
  // The files are the journal's oldest. Each gets an engine of its own.
  void seal(Journal& journal, const std::vector<Journal::File>& files, Engines& engines);
  // Returns how long the source must wait.
  int64_t note_failure(Journal& journal, const Journal::File& file, const std::exception& error);
  // False if the source is being sealed, or must wait after a failure.
  bool take(const std::string& source);
  void give_back(const std::string& source, int64_t delay_ns);
  bool out_of_time();

  Store& store_;
  // True if the store does not keep its journals, so that agents and queries wait for sealing.
  const bool is_awaited_;
  const int64_t seal_age_ns_;
  const OnSealed on_sealed_;
  std::atomic<int64_t> sealed_ = 0;
  std::atomic<int64_t> failures_ = 0;
  std::atomic<int64_t> storage_away_until_ = 0;

  std::mutex mutex_;
  std::map<std::string, int64_t> taken_until_;
  std::condition_variable stop_requested_;
  std::optional<int64_t> stop_by_;
  std::vector<std::thread> threads_;
};

}  // namespace kernwire::server
