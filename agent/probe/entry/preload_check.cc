#include "agent/probe/entry/preload_check.h"

#include <elf.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>

namespace kernwire::probe {
namespace {

// Linux's own limits for #! lines.
constexpr int kMostScripts = 4;
using Head = std::array<char, 256>;

class File {
 public:
  explicit File(const char* path) : fd_(open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {}
  File(const File&) = delete;
  ~File() {
    if (fd_ >= 0) close(fd_);
  }

  // Bytes past the end of the file read as zeros.
  template <typename Value>
  Value read(uint64_t offset) const {
    Value value{};
    [[maybe_unused]] const ssize_t size = pread(fd_, &value, sizeof value, offset);
    return value;
  }

 private:
  int fd_;
};

// All zeros if no segment matches.
template <typename Wanted>
Elf64_Phdr find_segment(const File& file, const Elf64_Ehdr& elf, Wanted is_wanted) {
  for (size_t i = 0; i < elf.e_phnum; ++i) {
    const auto segment = file.read<Elf64_Phdr>(elf.e_phoff + i * sizeof(Elf64_Phdr));
    if (is_wanted(segment)) return segment;
  }
  return {};
}

// True if its dynamic symbols and libraries are known to name no sanitizer's runtime. Such a
// runtime refuses to be loaded second, or needs all code to be built with it.
bool has_no_sanitizer(const File& file, const Elf64_Ehdr& elf) {
  constexpr uint64_t kMostEntries = 1024;
  constexpr uint64_t kMostNameBytes = 16 << 20;
  const Elf64_Phdr dynamic =
      find_segment(file, elf, [](const Elf64_Phdr& each) { return each.p_type == PT_DYNAMIC; });
  uint64_t address = 0;
  uint64_t size = 0;
  for (uint64_t i = 0; i < kMostEntries && (address == 0 || size == 0); ++i) {
    const auto entry = file.read<Elf64_Dyn>(dynamic.p_offset + i * sizeof(Elf64_Dyn));
    if (entry.d_tag == DT_STRTAB) address = entry.d_un.d_ptr;
    if (entry.d_tag == DT_STRSZ) size = entry.d_un.d_val;
  }
  const Elf64_Phdr holder = find_segment(file, elf, [address](const Elf64_Phdr& each) {
    return each.p_type == PT_LOAD && address - each.p_vaddr < each.p_filesz;
  });
  if (holder.p_type != PT_LOAD || size == 0 || size > kMostNameBytes) return false;

  using Piece = std::array<char, 4096>;
  constexpr uint64_t kOverlap = 16;
  for (uint64_t done = 0; done < size; done += sizeof(Piece) - kOverlap) {
    const auto names = file.read<Piece>(holder.p_offset + address - holder.p_vaddr + done);
    for (const char* sign : {"san_init", "asan.so", "rt.asan"}) {
      if (memmem(names.data(), std::min(names.size(), size - done), sign, std::strlen(sign))) {
        return false;
      }
    }
  }
  return true;
}

bool is_suitable_elf(const File& file, const FileId& loader) {
  const auto elf = file.read<Elf64_Ehdr>(0);
  if (std::memcmp(elf.e_ident, ELFMAG, SELFMAG) != 0 || elf.e_ident[EI_CLASS] != ELFCLASS64) {
    return false;
  }
  const Elf64_Phdr interpreter =
      find_segment(file, elf, [](const Elf64_Phdr& each) { return each.p_type == PT_INTERP; });
  auto path = file.read<Head>(interpreter.p_offset);
  path.back() = '\0';
  // The loader is compared by file identity, since a container has another libc under the same
  // name.
  return interpreter.p_type == PT_INTERP && loader != FileId() &&
         FileId::of(path.data()) == loader && has_no_sanitizer(file, elf);
}

bool is_regular_file(const char* path) {
  struct stat status{};
  return stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

}  // namespace

FileId FileId::of(const char* path) {
  struct stat status{};
  return stat(path, &status) == 0 ? FileId{status.st_dev, status.st_ino} : FileId();
}

bool accepts_preloading(const char* program, const FileId& loader) {
  Head head{};
  for (int scripts = 0; scripts <= kMostScripts && is_regular_file(program); ++scripts) {
    const File file(program);
    head = file.read<Head>(0);
    if (head[0] != '#' || head[1] != '!') return is_suitable_elf(file, loader);
    head.back() = '\0';
    char* interpreter = &head[2] + std::strspn(&head[2], " \t");
    interpreter[std::strcspn(interpreter, " \t\n")] = '\0';
    program = interpreter;
  }
  return false;
}

}  // namespace kernwire::probe
