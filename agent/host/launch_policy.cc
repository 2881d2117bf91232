#include "agent/host/launch_policy.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "common/os/error.h"
#include "common/os/files.h"
#include "common/text/text.h"

namespace kernwire::agent {
namespace {

// For a run on several agents, the collector sets each of its variables once. A repeated one must
// be the user's.
bool sets_own_variables(const v1::RunSpec& run) {
  std::set<std::string> expected;
  if (run.job().tasks() > 0) {
    expected = {"RANK",        "NODE_RANK",  "WORLD_SIZE",    "LOCAL_RANK",      "MASTER_ADDR",
                "MASTER_PORT", "PET_NNODES", "PET_NODE_RANK", "PET_MASTER_ADDR", "PET_MASTER_PORT"};
  }
  return std::ranges::any_of(run.env(), [&](const std::string& entry) {
    return expected.erase(entry.substr(0, entry.find('='))) == 0;
  });
}

// Each of these could make a listed program run other code.
const char* forbidden_option(const v1::RunSpec& run) {
  if (!run.cwd().empty()) return "--cwd";
  if (!run.cupti().empty()) return "--cupti";
  return sets_own_variables(run) ? "--env" : nullptr;
}

}  // namespace

void LaunchPolicy::check() const {
  for (const std::string& program : programs) {
    if (!program.starts_with('/'))
      throw UsageError("--allow-program needs a path that begins with /, and not '" + program +
                       "'.");
  }
  if (!directory.empty() && !directory.starts_with('/'))
    throw UsageError("--program-dir needs a path that begins with /.");
}

std::string LaunchPolicy::apply(v1::RunSpec& run) const {
  if (!programs.empty()) {
    const std::string wanted = run.argv().empty() ? "" : run.argv(0);
    const auto listed = std::ranges::find_if(programs, [&](const fs::path& program) {
      return program.native() == wanted || program.filename().native() == wanted;
    });
    if (listed == programs.end() && !run.self_test()) {
      return fmt::format(
          "This agent runs only {}, and not {}. Name one of those, or ask whoever "
          "runs it to add --allow-program.",
          shell_join(programs), valid_utf8(shell_quote(wanted)));
    }
    if (const char* option = forbidden_option(run)) {
      return fmt::format(
          "This agent runs only listed programs, in a folder and an environment "
          "that it fixes. Leave out {}.",
          option);
    }
    if (listed != programs.end()) run.set_argv(0, *listed);
  }
  if (!directory.empty())
    run.set_cwd(run.cwd().empty() ? directory : (fs::path(directory) / run.cwd()).native());
  return {};
}

std::string unknown_option_refusal(const std::string& field, const std::string& host) {
  return fmt::format(
      "The run was not started: it has an option from a newer Kernwire ({}), which the agent would "
      "have ignored. Upgrade kernwire-agent on {}, or leave out the newest options.",
      field, host);
}

}  // namespace kernwire::agent
