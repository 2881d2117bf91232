// A file is named LAUNCH.SESSION, since several launches can join one session. It holds a RunSpec
// with only `env`.
#include "cli/run/saved_env.h"

#include <fmt/format.h>

#include "common/launch/withheld_env.h"
#include "common/os/error.h"
#include "common/terminal/terminal.h"
#include "common/text/text.h"

namespace kernwire::cli {
namespace {

// Not found from the store, which may be a link into a folder that others share.
fs::path saved_folder(const Settings& settings) {
  return settings.export_lists().replace_filename("env");
}

Environment saved_for(const Settings& settings, const std::string& launch) {
  for (const fs::path& file : list_directory(saved_folder(settings))) {
    v1::RunSpec saved;
    if (file.stem() == launch && saved.ParseFromString(read_file(file).value_or("")))
      return Environment({saved.env().begin(), saved.env().end()});
  }
  return {};
}

std::string entry_for(const std::string& given, const Environment& ours) {
  if (given.empty() || given.starts_with('='))
    throw UsageError(
        "--env takes KEY=VALUE, or KEY alone to take the value from your environment.");
  if (given.find('=') != std::string::npos) return given;
  if (!ours.has(given)) {
    throw UsageError(
        fmt::format("{0} is not set here. Export it, or write --env {0}=VALUE.", printable(given)));
  }
  return given + "=" + ours.get(given);
}

[[noreturn]] void refuse(const std::string& session, const std::vector<std::string>& missing) {
  std::string command = "kernwire rerun " + session;
  for (const std::string& name : missing) command += " --env " + shell_quote(name + "=VALUE");
  throw Error(ErrorCode::kPrecondition,
              fmt::format("session {} was run with --env {}. The collector keeps no values, and "
                          "this machine has none saved for that run. Give them again, or leave out "
                          "=VALUE to take one from your environment: {}",
                          session, fmt::join(missing, ", "), command));
}

}  // namespace

void save_env(const Settings& settings, const v1::LaunchRequest& request,
              const RunResult& started) {
  // `rerun` repeats neither a recording nor one task of a launcher's job.
  const bool is_task = request.agents().empty() && request.run().job().tasks() > 1;
  if (!has_env_to_withhold(request.run()) || !started.recording.empty() || is_task) return;
  v1::RunSpec saved;
  *saved.mutable_env() = request.run().env();
  const std::string& launch = started.launch.empty() ? started.source : started.launch;
  try {
    const fs::path folder = saved_folder(settings);
    make_directories(folder);
    write_file_atomically(folder / (launch + "." + started.session), saved.SerializeAsString());
  } catch (const std::exception& error) {
    say(error.what() + std::string(". A `rerun` of this session will need its --env again."));
  }
}

void restore_env(const Settings& settings, const std::string& session,
                 const std::vector<std::string>& given, v1::LaunchRequest& launch) {
  v1::RunSpec& run = *launch.mutable_run();
  const Environment saved = saved_for(settings, launch.id());
  Environment values({run.env().begin(), run.env().end()});
  for (const std::string& name : run.withheld_env()) {
    if (saved.has(name)) values.set(name, saved.get(name));
  }
  for (const std::string& each : given) values.put(entry_for(each, settings.environment()));
  // Our own environment is never tried unasked: --env is often there to replace what it has.
  std::vector<std::string> missing;
  for (const std::string& name : run.withheld_env()) {
    if (!values.has(name)) missing.push_back(name);
  }
  if (!missing.empty()) refuse(session, missing);
  run.mutable_env()->Assign(values.entries().begin(), values.entries().end());
  run.clear_withheld_env();
  launch.clear_id();
}

void forget_env(const Settings& settings, const std::string& session) {
  for (const fs::path& file : list_directory(saved_folder(settings))) {
    if (file.extension() == "." + session) remove_quietly(file);
  }
}

}  // namespace kernwire::cli
