#include "agent/preload.h"

#include <elf.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include <algorithm>
#include <cstring>
#include <set>

#include "agent/diagnosis/start_notes.h"
#include "agent/probe/layout.h"
#include "common/text.h"

namespace kernwire::agent {
namespace {

// Past this, a section's text goes unread, since reading it would delay the program.
constexpr uint64_t kMostSectionBytes = 64 << 20;
constexpr size_t kMostCommandBytes = 4096;

// The sections of an x86-64 ELF file. Any other file has none.
class Sections {
 public:
  explicit Sections(int fd) : fd_(fd) {
    Elf64_Ehdr file{};
    if (pread(fd, &file, sizeof file, 0) != sizeof file ||
        std::memcmp(file.e_ident, ELFMAG, SELFMAG) != 0 || file.e_ident[EI_CLASS] != ELFCLASS64 ||
        file.e_machine != EM_X86_64 || file.e_shstrndx >= file.e_shnum) {
      return;
    }
    headers_.resize(file.e_shnum);
    const std::string table = read(file.e_shoff, headers_.size() * sizeof(Elf64_Shdr));
    table.copy(reinterpret_cast<char*>(headers_.data()), table.size());
    names_ = contents(headers_[file.e_shstrndx]);
  }

  // In any section whose name begins so, since some linkers keep strings in .rodata.str.
  bool holds(std::string_view section, std::string_view text) const {
    return std::ranges::any_of(headers_, [&](const Elf64_Shdr& header) {
      return header.sh_name < names_.size() &&
             std::string_view(names_.c_str() + header.sh_name).starts_with(section) &&
             contents(header).find(text) != std::string::npos;
    });
  }

 private:
  std::string read(uint64_t offset, uint64_t size) const {
    std::string bytes(std::min(size, kMostSectionBytes), '\0');
    const ssize_t got = pread(fd_, bytes.data(), bytes.size(), static_cast<off_t>(offset));
    bytes.resize(std::max<ssize_t>(got, 0));
    return bytes;
  }
  std::string contents(const Elf64_Shdr& header) const {
    return read(header.sh_offset, header.sh_size);
  }

  int fd_;
  std::vector<Elf64_Shdr> headers_;
  std::string names_;
};

// The loader would refuse the probe, and say so on the program's stderr.
bool gains_privileges(int fd, const struct stat& status) {
  return (status.st_mode & (S_ISUID | S_ISGID)) != 0 ||
         fgetxattr(fd, "security.capability", nullptr, 0) > 0;
}

bool has_nvtx_and_allows_preloading(const fs::path& path) {
  std::error_code ignored;
  if (!fs::is_regular_file(path, ignored)) return false;
  const UniqueFd file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  struct stat status{};
  if (!file || fstat(file.get(), &status) != 0 || gains_privileges(file.get(), status))
    return false;
  const Sections sections(file.get());
  return sections.holds(".interp", "/ld-linux-x86-64.so") && !sections.holds(".dynstr", "asan") &&
         sections.holds(".rodata", "NVTX_INJECTION64_PATH");
}

// These run the rest of their command on this host, and with the variables that they were given.
bool is_wrapper(const fs::path& program) {
  constexpr std::string_view kWrappers[] = {"bash",    "env",     "nice",   "nohup",
                                            "numactl", "prlimit", "sh",     "stdbuf",
                                            "taskset", "time",    "timeout"};
  return std::ranges::count(kWrappers, program.filename().native()) > 0;
}

// The program, or the only one that a wrapper's command names. A second would get the probe too.
fs::path wrapped_program(const SpawnOptions& program) {
  if (!is_wrapper(program.argv.front())) return locate_program(program.argv.front(), program);
  std::string command = fmt::to_string(fmt::join(program.argv, " "));
  if (command.size() > kMostCommandBytes) return {};
  std::ranges::replace_if(
      command, [](char c) { return std::strchr("\"';&|()`\n", c) != nullptr; }, ' ');
  std::set<fs::path> named;
  for (const std::string& word : split(command, ' ')) {
    const fs::path path = is_wrapper(word) ? fs::path() : locate_program(word, program);
    std::error_code ignored;
    if (fs::is_regular_file(path, ignored) && access(path.c_str(), X_OK) == 0) named.insert(path);
  }
  return named.size() == 1 ? *named.begin() : fs::path();
}

}  // namespace

void preload_if_it_has_nvtx(SpawnOptions& program, const fs::path& probe) {
  if (probe.native().find_first_of(" :$") != std::string::npos) return;
  const fs::path path = wrapped_program(program);
  if (!has_nvtx_and_allows_preloading(path)) return;
  std::error_code ignored;
  Environment& environment = program.environment;
  environment.set("LD_PRELOAD", environment.has("LD_PRELOAD")
                                    ? environment.get("LD_PRELOAD") + ":" + probe.native()
                                    : probe.native());
  environment.set(probe::kPreloadedVariable, fs::canonical(path, ignored).native());
}

}  // namespace kernwire::agent
