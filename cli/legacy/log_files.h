#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "cli/collector/settings.h"
#include "common/os/files.h"

namespace kernwire::cli {

// The pattern that stands for just this path.
std::string literal_pattern(const fs::path& path);

// The files that one run's legacy logs go to. They are written in place, as the old driver wrote
// them, so links, pipes and permissions are kept. Logs that have the same path are appended to each
// other, so none is overwritten. Everything throws Error.
class LogFiles {
 public:
  // In `pattern`, %d is the context's number, %p the pid and %% a percent sign. A log that was
  // written after `began_ns` belongs to another run or task, and is kept. A file that is not a log
  // is kept too, and we write beside it under a name that contains `session`.
  LogFiles(std::string pattern, int64_t began_ns, std::string session);

  // Throws Error if the first log could not be written now.
  static void check(const std::string& pattern);
  static bool holds_pid(const std::string& pattern);
  // Removes an earlier run's first log, so that nobody mistakes it for this run's.
  static void remove_earlier(const std::string& pattern);

  void begin_log(std::optional<int64_t> pid);
  void write(std::string_view text);
  // Closes the last file, and returns them all.
  const std::vector<fs::path>& finish();
  // After finish(): removes the logs that an earlier run wrote for more contexts. Returns how many.
  int64_t remove_surplus(const Settings& settings) const;

 private:
  enum class Occupant { kNothingToKeep, kNewLog, kOtherFile };

  Occupant open(const fs::path& path);
  void close();

  const std::string pattern_;
  const int64_t began_ns_;
  const std::string session_;
  // Both are keyed by the path of context 0's log. Every run writes that log, so it is never left
  // over.
  std::map<std::string, int64_t> next_context_;
  std::map<std::string, std::vector<fs::path>> further_logs_;
  std::vector<fs::path> paths_;
  fs::path path_;
  UniqueFd file_;
  bool is_plain_file_ = false;
};

}  // namespace kernwire::cli
