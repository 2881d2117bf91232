#include "agent/diagnosis/start_notes.h"

#include <elf.h>
#include <fcntl.h>
#include <fmt/format.h>

#include <cstring>

#include "common/text/text.h"

namespace kernwire::agent {
namespace {

constexpr int kCannotStart = 125;
constexpr int kCannotExecute = 126;
constexpr int kNotFound = 127;

StartFailure failure(int exit_code, const std::string& message) {
  const NoteKind& kind = exit_code == kCannotStart ? notes::kStartFailed : notes::kProgramNotFound;
  return {exit_code, make_note(0, kind, message)};
}

// The dynamic loader that an ELF file asks for.
std::string elf_interpreter(const std::string& head) {
  Elf64_Ehdr file{};
  if (head.size() < sizeof file || !head.starts_with(ELFMAG)) return {};
  std::memcpy(&file, head.data(), sizeof file);
  for (size_t i = 0; i < file.e_phnum && file.e_phoff < head.size(); ++i) {
    Elf64_Phdr segment{};
    const size_t at = file.e_phoff + i * sizeof segment;
    if (at + sizeof segment > head.size()) break;
    std::memcpy(&segment, head.data() + at, sizeof segment);
    if (segment.p_type == PT_INTERP && segment.p_offset < head.size()) {
      return head.c_str() + segment.p_offset;
    }
  }
  return {};
}

StartFailure missing_interpreter(const fs::path& path) {
  const std::string head = head_of_file(path, 4096);
  const std::string shown = path.lexically_normal();
  if (!head.starts_with("#!")) {
    return failure(kCannotExecute,
                   fmt::format("{} exists, but its loader {} does not. It was built for another "
                               "system; rebuild it on this one.",
                               shown, elf_interpreter(head)));
  }
  const std::string line = head.substr(2, head.find('\n') - 2);
  if (line.ends_with('\r')) {
    return failure(kCannotExecute,
                   fmt::format("{} has Windows line endings, so its interpreter reads as '{}\\r'. "
                               "Convert it with dos2unix.",
                               shown, trim(line)));
  }
  return failure(kCannotExecute,
                 fmt::format("{} exists, but its interpreter ({}) does not. Install that, or "
                             "correct the #! line.",
                             shown, trim(line)));
}

// A hint for a program name that is really shell syntax, such as KEY=VALUE or a whole command.
std::string shell_habit_in(const std::string& name) {
  const size_t at = name.find_first_of(" =/");
  if (at != std::string::npos && name[at] == '=') return " To set a variable, use --env KEY=VALUE.";
  if (name.find(' ') == std::string::npos) return {};
  return " If that is a whole command, leave out the quotes, or put `sh -c` before it.";
}

StartFailure not_found(const SpawnOptions& program) {
  const std::string& name = program.argv.front();
  std::error_code ignored;
  const fs::path folder = program.cwd.empty() ? fs::current_path(ignored) : fs::path(program.cwd);
  if (name.find('/') != std::string::npos) {
    std::vector<std::string> beside;
    for (const fs::path& entry : list_directory((folder / name).parent_path())) {
      beside.push_back(entry.filename());
    }
    return failure(kNotFound, fmt::format("{} does not exist on {} (the run starts in {}).{} Check "
                                          "the path, or use --cwd.{}",
                                          name, host_name(), folder.native(),
                                          suggestion(fs::path(name).filename().native(), beside),
                                          shell_habit_in(name)));
  }
  const bool is_here = !name.empty() && fs::is_regular_file(folder / name, ignored);
  return failure(
      kNotFound,
      fmt::format("'{}' is not on the PATH ({}). {}", name, program.environment.get("PATH"),
                  is_here ? "There is one in the working directory: write ./" + name
                          : "Check the name, or give its whole path." + shell_habit_in(name)));
}

}  // namespace

std::string head_of_file(const fs::path& path, size_t bytes) {
  std::error_code ignored;
  if (!fs::is_regular_file(path, ignored)) return {};
  const UniqueFd fd(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  std::string head(bytes, '\0');
  head.resize(std::max<ssize_t>(0, read(fd.get(), head.data(), bytes)));
  return head;
}

fs::path locate_program(const std::string& name, const SpawnOptions& program) {
  for (const std::string& candidate : program_candidates(name, program.environment)) {
    std::error_code ignored;
    fs::path path = fs::path(program.cwd) / candidate;
    if (fs::exists(path, ignored)) return path;
  }
  return {};
}

StartFailure diagnose_start(const Error& error, const SpawnOptions& program) {
  const auto* spawning = dynamic_cast<const SpawnError*>(&error);
  if (spawning == nullptr || spawning->step != SpawnError::Step::kExec) {
    const bool is_folder = spawning != nullptr && spawning->step == SpawnError::Step::kDirectory;
    return failure(kCannotStart, fmt::format("The program was not started: {}.{}", error.what(),
                                             is_folder ? " Check --cwd." : ""));
  }
  const fs::path path = locate_program(program.argv.front(), program);
  std::error_code ignored;
  if (path.empty()) return not_found(program);
  if (spawning->error_number == ENOENT) return missing_interpreter(path);
  std::string reason = errno_text(spawning->error_number) + ".";
  if (fs::is_directory(path, ignored)) {
    reason = "it is a folder. Name the program in it.";
  } else if (spawning->error_number == ENOEXEC) {
    reason = "it is not a program for this machine. `file` will say what it is.";
  } else if (spawning->error_number == EACCES) {
    reason = fmt::format(
        "it is not executable{}. Run `chmod +x` on it, or check the folders above "
        "it and for a noexec mount.",
        program.account ? " by " + program.account->name : "");
  }
  return failure(kCannotExecute,
                 fmt::format("{} can't be run: {}", path.lexically_normal().native(), reason));
}

}  // namespace kernwire::agent
