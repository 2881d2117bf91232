// What `run`, `rerun` and `doctor` share.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "cli/arguments/command.h"
#include "kernwire/v1/collector.pb.h"

namespace kernwire::cli {

constexpr int kExitNotAsAsked = 125;

struct RunResult;

// The flags that change what the CLI does, and not what is run or recorded.
struct LaunchOptions {
  void add_to(Command& command);

  bool detach = false;
  bool strict = false;
  bool quiet = false;
  std::string id_file;
  std::string compare;  // the session to compare with, instead of printing the summary
  std::string output;   // a recording, or a folder for one
  std::function<void(const RunResult&)> on_started;  // must not throw
};

struct RunResult {
  std::string session;
  std::string source;
  std::string launch;  // for a run on agents, which has a source on each
  int exit_code = 0;
  bool detached = false;       // the program is still running
  bool stored = false;         // the collector has it, and can report on it
  fs::path recording;          // the file that it went to, if it is not stored
  bool shares_folder = false;  // that folder also has the recordings of the job's other tasks
  // What the agent told us. A stored session has these too.
  std::vector<v1::Note> notes;
};

// Here, on agents or through ssh.
RunResult run_where_asked(const Settings& settings, const v1::LaunchRequest& request,
                          const LaunchOptions& options);

// Runs the program, prints the summary, and returns the exit status.
int launch(const Settings& settings, const v1::LaunchRequest& request,
           const LaunchOptions& options);

// Call it once the session exists. A failure is printed, not thrown, since the program is running.
void announce_start(const LaunchOptions& options, const RunResult& result);

}  // namespace kernwire::cli
