#pragma once

#include <atomic>

#include "common/import/reader_process.h"
#include "kernwire/v1/web.pb.h"
#include "server/api/collector.h"

namespace kernwire::web {

// The reader of dropped files, held to the collector's limits. Everything throws Error.
class FileReader final : private readers::ReaderProcess {
 public:
  // The manifest's files are in `folder`, each under the number of its place.
  FileReader(server::Collector& collector, const server::Call& call,
             const v1::ImportManifest& manifest, fs::path folder);

  // Passes what it reads to the collector, as one staged upload of the caller's.
  v1::Imported import();

 private:
  enum class Stop { kNone, kAbandoned, kLate, kDiskFull };

  UniqueFd open_file(uint32_t number) override;
  UniqueFd make_scratch_file() override;
  internal::ReaderAnswer find_gaps(const std::string& sql, const std::string& session) override;
  void await(const std::function<bool()>& transfer) override;

  void watch();
  [[noreturn]] void fail() const;

  server::Collector& collector_;
  const server::Call& call_;
  const v1::ImportManifest& manifest_;
  const fs::path folder_;
  const int64_t patience_ns_;
  const uint64_t least_room_;  // the disk space that must stay free

  // Only the reader's own time counts against this, and not the time that we take to store what it
  // sends.
  std::atomic<int64_t> deadline_ = INT64_MAX;
  int64_t time_left_ns_ = patience_ns_;
  std::atomic<Stop> stop_ = Stop::kNone;
  std::optional<server::Periodic> watching_;
};

}  // namespace kernwire::web
