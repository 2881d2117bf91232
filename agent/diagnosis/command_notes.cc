#include "agent/diagnosis/command_notes.h"

#include <elf.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <set>

#include "agent/diagnosis/start_notes.h"
#include "common/text/text.h"

namespace kernwire::agent {
namespace {

constexpr size_t kScriptBytes = 16 << 10;
constexpr size_t kMostWords = 2000;
constexpr int kMostProgramsChecked = 16;

const std::set<std::string> kLaunchers = {"srun",  "sbatch", "mpirun", "mpiexec", "mpiexec.hydra",
                                          "jsrun", "aprun",  "ssh",    "pdsh",    "kubectl"};
const std::set<std::string> kContainerTools = {"docker", "podman", "nerdctl"};
const std::set<std::string> kUserSwitchers = {"sudo", "doas", "su", "pkexec"};
const std::set<std::string> kShells = {"sh", "bash", "dash", "zsh", "ksh"};

std::string base_name(const std::string& word) {
  return word.substr(word.rfind('/') + 1);
}

void add_shell_words(std::vector<std::string>& words, const std::string& script) {
  for (std::string line : split(script, '\n')) {
    if (trim(line).starts_with('#')) continue;
    std::ranges::replace_if(
        line, [](char c) { return std::string_view("\t;&|()\"'`").find(c) != std::string::npos; },
        ' ');
    for (std::string& word : split(line, ' ')) {
      if (words.size() < kMostWords) words.push_back(std::move(word));
    }
  }
}

// The arguments, and the words of the shell code or shell script that they run.
std::vector<std::string> command_words(const SpawnOptions& program) {
  std::vector<std::string> words = program.argv;
  const std::string head = head_of_file(locate_program(words.front(), program), kScriptBytes);
  if (head.starts_with("#!") && head.find("sh") < head.find('\n')) add_shell_words(words, head);
  bool after_shell = false;
  for (const std::string& argument : program.argv) {
    if (after_shell) {
      add_shell_words(words, argument);
      const std::string script = head_of_file(fs::path(program.cwd) / argument, kScriptBytes);
      if (script.find('\0') == std::string::npos) add_shell_words(words, script);
    }
    after_shell = after_shell || kShells.contains(base_name(argument));
  }
  return words;
}

bool changes_identity(const fs::path& path, const SpawnOptions& program) {
  struct stat status{};
  if (path.empty() || stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return false;
  const uid_t uid = program.account ? program.account->uid : geteuid();
  const gid_t gid = program.account ? program.account->gid : getegid();
  return ((status.st_mode & S_ISUID) != 0 && status.st_uid != uid) ||
         ((status.st_mode & S_ISGID) != 0 && status.st_gid != gid);
}

v1::Note not_loaded(const std::string& why) {
  return make_note(0, notes::kProbeNotLoaded,
                   "Kernwire's probe was not loaded into any CUDA process. " + why);
}

v1::Note launcher_note(Severity severity, const std::string& lead, const std::string& launcher) {
  return make_note(0, notes::kRemoteLauncher.as(severity),
                   fmt::format("{0} The command uses {1}, and tasks that {1} starts elsewhere are "
                               "out of this run's reach. Wrap the task instead: {1} … kernwire run "
                               "-- PROGRAM",
                               lead, launcher));
}

}  // namespace

std::optional<MissingLibraries> find_missing_libraries(const SpawnOptions& program,
                                                       const Inspector& inspector) {
  std::set<fs::path> checked;
  for (const std::string& word : command_words(program)) {
    const fs::path path = locate_program(word, program);
    if (head_of_file(path, SELFMAG) != ELFMAG || !checked.insert(path).second) continue;
    if (checked.size() > kMostProgramsChecked) break;
    const std::vector<std::string> missing = inspector.missing_libraries(fs::absolute(path));
    if (!missing.empty()) return MissingLibraries{word, missing};
  }
  return std::nullopt;
}

v1::Note missing_library_note(const MissingLibraries& missing) {
  return make_note(0, notes::kMissingLibrary,
                   fmt::format("The run exited with 127, and with its environment the loader "
                               "can't find {}, which {} needs. Install that, or add its folder "
                               "with --env LD_LIBRARY_PATH=….",
                               fmt::join(missing.libraries, ", "), missing.program));
}

std::optional<v1::Note> hidden_program_note(const SpawnOptions& program) {
  const std::vector<std::string> words = command_words(program);
  for (size_t i = 0; i < words.size(); ++i) {
    const std::string name = base_name(words[i]);
    std::error_code ignored;
    // A folder such as /data/docker is not a tool.
    if (name != words[i] && fs::is_directory(fs::path(program.cwd) / words[i], ignored)) continue;
    const std::string next = i + 1 < words.size() ? words[i + 1] : "";
    if (kLaunchers.contains(name)) {
      return launcher_note(Severity::kError, "No process here used CUDA.", name);
    }
    if (kContainerTools.contains(name)) {
      return not_loaded(
          fmt::format("The command uses {0}, and a container gets neither Kernwire's variables nor "
                      "its files. Run Kernwire inside it: {0} run … kernwire run -- PROGRAM",
                      name));
    }
    if (kUserSwitchers.contains(name)) {
      return not_loaded(
          fmt::format("The command uses {0}, which usually removes the variables that load the "
                      "probe. Put {0} first: {0} kernwire run -- PROGRAM",
                      name));
    }
    if (name == "env" && (next == "-i" || next == "-" || next == "--ignore-environment")) {
      return not_loaded(
          "The command uses `env -i`, which removes the variables that load the probe. Put it "
          "first: env -i kernwire run -- PROGRAM");
    }
    if (changes_identity(locate_program(words[i], program), program)) {
      return not_loaded(
          fmt::format("{} is setuid or setgid, and the probe stays out of such "
                      "programs. Run a copy without that bit.",
                      words[i]));
    }
  }
  return std::nullopt;
}

std::optional<v1::Note> partial_launcher_note(const SpawnOptions& program) {
  const std::string name = base_name(program.argv.front());
  if (!kLaunchers.contains(name)) return std::nullopt;
  return launcher_note(Severity::kWarning, "Only this host's tasks were recorded.", name);
}

}  // namespace kernwire::agent
