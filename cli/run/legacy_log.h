#pragma once

#include "cli/run/launch.h"
#include "common/os/files.h"

namespace kernwire::cli {

// The legacy profiler's log of one run. The CLI writes it when the run ends, as an export of the
// run's records. So it is on the CLI's host and made with its user's rights, wherever the program
// ran, and nothing that goes wrong with it can reach the program.
class RunLog {
 public:
  // Construct it before the run. Warns if the log can't be written, or under --strict throws.
  RunLog(const Settings& settings, const v1::RunSpec& run, const LaunchOptions& options);

  // Starts a process that writes the log if we exit, or are killed, before write().
  void leave_stand_in(const RunResult& started);
  // Once the run has ended. False, having said why, if the log could not be written.
  bool write(const RunResult& result);

 private:
  const Settings& settings_;
  const v1::RunSpec& run_;
  const LaunchOptions& options_;
  const int64_t began_ns_;
  UniqueFd stand_in_;
};

constexpr const char* kStandInFlag = "--write-legacy-log";
int stand_in_for_run(const Settings& settings);

}  // namespace kernwire::cli
