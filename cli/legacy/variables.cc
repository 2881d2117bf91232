#include "cli/legacy/variables.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "cli/legacy/log_files.h"
#include "common/import/formats/legacy_config.h"
#include "common/os/error.h"
#include "common/terminal/terminal.h"
#include "common/text/letter_case.h"
#include "common/text/text.h"

namespace kernwire::cli {
namespace {

constexpr const char* kDefaultLog = "cuda_profile_%d.log";
constexpr int64_t kEveryLaunch = -1;

// In pairs. The first of each pair is the newer name, and wins.
const std::vector<std::string> kNames = {
    "COMPUTE_PROFILE",     "CUDA_PROFILE",     "COMPUTE_PROFILE_LOG",    "CUDA_PROFILE_LOG",
    "COMPUTE_PROFILE_CSV", "CUDA_PROFILE_CSV", "COMPUTE_PROFILE_CONFIG", "CUDA_PROFILE_CONFIG"};

// Quotes reach us from files of variables, and from scripts that were written for Windows.
std::string unquoted(std::string_view value) {
  value = trim(value);
  const bool is_quoted = value.size() >= 2 && value.front() == value.back() &&
                         (value.front() == '"' || value.front() == '\'');
  return std::string(is_quoted ? trim(value.substr(1, value.size() - 2)) : value);
}

std::optional<bool> truth_of(const std::string& value) {
  const std::string word = lower_case(value);
  if (word == "1" || word == "true" || word == "yes" || word == "on") return true;
  if (word.empty() || word == "0" || word == "false" || word == "no" || word == "off") return false;
  return std::nullopt;
}

struct Variable {
  std::string name;  // empty if it is not set
  std::string value;

  bool is_on() const {
    const auto truth = truth_of(value);
    if (!truth) say(fmt::format("ignoring {}={}. Set it to 1 or 0.", name, value));
    return truth.value_or(false);
  }
};

class Variables {
 public:
  Variables(const v1::RunSpec& run, const Environment& inherited)
      : given_({run.env().begin(), run.env().end()}), inherited_(inherited) {}

  Variable find(const std::string& suffix) const {
    for (const Environment* place : {&given_, &inherited_}) {
      const std::string later = "COMPUTE_PROFILE" + suffix;
      const std::string earlier = "CUDA_PROFILE" + suffix;
      Variable first{later, unquoted(place->get(later))};
      Variable second{earlier, unquoted(place->get(earlier))};
      if (!first.value.empty() && !second.value.empty() && first.value != second.value)
        say(fmt::format("{} and {} differ, and the first is used.", later, earlier));
      if (!first.value.empty()) return first;
      if (!second.value.empty()) return second;
      // So that --env NAME= takes back an inherited one.
      if (place->has(later) || place->has(earlier)) break;
    }
    return {};
  }

  void warn_of_misspellings() const {
    for (const Environment* place : {&given_, &inherited_}) {
      for (const std::string& entry : place->entries()) {
        const std::string name = entry.substr(0, entry.find('='));
        if (std::ranges::count(kNames, name) > 0) continue;
        const std::string hint = hint_for(name);
        if (!hint.empty()) say("ignoring the variable " + name + "." + hint);
      }
    }
  }

  // A quoted value has not had its ~ expanded.
  fs::path path_in(const std::string& value) const {
    return value.starts_with("~/") ? inherited_.get("HOME") + value.substr(1) : value;
  }

 private:
  // Other programs' variables, such as COMPOSE_PROFILES, are near in spelling too.
  static std::string hint_for(std::string name) {
    for (char& c : name) c = static_cast<char>(std::toupper(static_cast<unsigned char>(c)));
    const std::string family = name.starts_with("CUDA") ? "CUDA" : "COMPUTE";
    const std::string rest = name.substr(std::min(family.size(), name.size()));
    const bool is_near = rest.find("PROF") != std::string::npos ||
                         (rest.size() >= 7 && !suggestion(rest.substr(0, 8), {"_PROFILE"}).empty());
    if (!name.starts_with(family) || !is_near || name.find("_API") != std::string::npos) return {};
    std::vector<std::string> names = kNames;
    std::erase_if(names, [&](const std::string& each) { return !each.starts_with(family); });
    return suggestion(name, names);
  }

  const Environment given_;
  const Environment& inherited_;
};

std::vector<std::string> options_for(const Variables& variables, const fs::path& folder,
                                     const LegacyChoices& choices) {
  if (!choices.config_file.empty()) return readers::read_legacy_options(choices.config_file);
  const Variable config = variables.find("_CONFIG");
  if (config.name.empty()) return {};
  try {
    return readers::read_legacy_options(folder / variables.path_in(config.value));
  } catch (const Error& error) {
    std::string message = config.name + ": " + error.what();
    if (!message.ends_with('.')) message += '.';
    if (!choices.runs_here) message += " The file is read on this host, and not on the program's.";
    if (choices.is_strict) throw UsageError(message);
    say(message + " The legacy log gets only the default columns.");
    return {};
  }
}

std::string log_pattern(const Variables& variables, const fs::path& folder) {
  fs::path path = variables.path_in(variables.find("_LOG").value);
  std::error_code ignored;
  if (!path.has_filename() || fs::is_directory(folder / path, ignored)) path /= kDefaultLog;
  return fs::path(literal_pattern(folder)) / path;
}

void add_counters(v1::RunSpec& run, const readers::LegacyConfig& config) {
  for (const std::string& counter : config.counters) {
    if (std::ranges::count(run.counters().names(), counter) == 0)
      run.mutable_counters()->add_names(counter);
  }
  // A launch that is not measured gets no row.
  if (!run.counters().names().empty()) run.mutable_counters()->set_launch_count(kEveryLaunch);
}

}  // namespace

void add_legacy_log(v1::RunSpec& run, const Environment& environment,
                    const LegacyChoices& choices) {
  const Variables variables(run, environment);
  variables.warn_of_misspellings();
  const Variable profile = variables.find("");
  if (choices.config_file.empty() && !profile.is_on()) {
    if (!profile.name.empty()) return;
    for (const char* suffix : {"_LOG", "_CONFIG", "_CSV"}) {
      const std::string name = variables.find(suffix).name;
      if (!name.empty()) return say(name + " has no effect without CUDA_PROFILE=1.");
    }
    return;
  }
  // As for the old driver, paths count from where the program starts.
  std::error_code ignored;
  fs::path folder = fs::current_path(ignored);
  if (choices.runs_here) folder /= run.cwd();

  const std::vector<std::string> options = options_for(variables, folder, choices);
  const readers::LegacyConfig config(options);
  for (const std::string& warning : config.warnings()) say(warning);
  v1::LegacyLog& log = *run.mutable_legacy_log();
  log.set_path(log_pattern(variables, folder));
  log.set_csv(config.is_csv.value_or(variables.find("_CSV").is_on()));
  log.mutable_options()->Add(options.begin(), options.end());
  if (!config.is_enabled_on_start) run.set_capture_profiler_api(true);
  add_counters(run, config);
}

bool asks_for_legacy_log(const Environment& environment) {
  return Variables({}, environment).find("").is_on();
}

}  // namespace kernwire::cli
