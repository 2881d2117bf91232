#include "agent/probe/instruments/stacks/loader.h"

#include <dlfcn.h>
#include <link.h>
#include <sys/auxv.h>

#include <array>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <span>

#include "agent/probe/file_version.h"
#include "agent/probe/poll.h"

namespace kernwire::probe {
namespace {

constexpr size_t kPageBytes = 4096;
constexpr int64_t kForkPatience = kSecond;

// glibc's dl_find_object, which older headers lack.
struct FoundObject {
  uint64_t flags;
  const char* map_start;
  const char* map_end;
  const link_map* library;
  std::array<uint64_t, 8> unused;
};

using Segments = std::span<const Elf64_Phdr>;

std::string_view build_id(Segments segments, uintptr_t bias) {
  for (const Elf64_Phdr& segment : segments) {
    const auto is_mapped = [&segment](const Elf64_Phdr& load) {
      return load.p_type == PT_LOAD && segment.p_vaddr >= load.p_vaddr &&
             segment.p_vaddr + segment.p_memsz <= load.p_vaddr + load.p_memsz;
    };
    if (segment.p_type != PT_NOTE || std::ranges::none_of(segments, is_mapped)) continue;
    const size_t step = segment.p_align == 8 ? 8 : 4;
    const auto aligned = [step](size_t bytes) { return (bytes + step - 1) / step * step; };
    std::string_view notes(reinterpret_cast<const char*>(bias + segment.p_vaddr), segment.p_memsz);
    while (notes.size() >= sizeof(Elf64_Nhdr)) {
      Elf64_Nhdr note;
      std::memcpy(&note, notes.data(), sizeof note);
      const size_t body = aligned(sizeof note + note.n_namesz);
      if (body + note.n_descsz > notes.size()) break;
      if (note.n_type == NT_GNU_BUILD_ID && notes.substr(sizeof note).starts_with("GNU")) {
        return notes.substr(body, note.n_descsz);
      }
      notes.remove_prefix(std::min(notes.size(), aligned(body + note.n_descsz)));
    }
  }
  return {};
}

std::string absolute_path(const std::string& loaded_name) {
  if (loaded_name.starts_with('/')) return loaded_name;
  const std::unique_ptr<char, void (*)(void*)> path(
      realpath(loaded_name.empty() ? "/proc/self/exe" : loaded_name.c_str(), nullptr), std::free);
  return path ? path.get() : loaded_name;
}

LoadedFile describe(const char* name, uintptr_t bias, Segments segments) {
  LoadedFile file{.path = absolute_path(name), .bias = bias, .loaded_name = name};
  for (const Elf64_Phdr& segment : segments) {
    if (segment.p_type != PT_LOAD) continue;
    if (file.end == 0) file.start = bias + segment.p_vaddr;
    file.end = bias + segment.p_vaddr + segment.p_memsz;
  }
  const std::string_view id = build_id(segments, bias);
  if (struct stat status{}; id.empty() && stat(file.path.c_str(), &status) == 0) {
    file.version = version_by_status(status);
  } else {
    file.version = version_by_build_id(id);
  }
  // Only the first page is sure to be readable in a library that has taken this one's place.
  const size_t offset = reinterpret_cast<uintptr_t>(id.data()) - file.start;
  if (!id.empty() && offset + id.size() <= kPageBytes) {
    file.mark_offset = offset;
    file.mark = id;
  }
  return file;
}

std::optional<LoadedFile> describe(const FoundObject& found) {
  const link_map& library = *found.library;
  if (*library.l_name == '\0') {
    return describe("", library.l_addr,
                    {reinterpret_cast<const Elf64_Phdr*>(getauxval(AT_PHDR)), getauxval(AT_PHNUM)});
  }
  const auto& header = *reinterpret_cast<const Elf64_Ehdr*>(found.map_start);
  if (std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0) return std::nullopt;
  // patchelf, which makes Python's wheels, may move the segments' table out of the first page.
  const bool has_table = header.e_phoff + header.e_phnum * sizeof(Elf64_Phdr) <= kPageBytes;
  const auto* table = reinterpret_cast<const Elf64_Phdr*>(found.map_start + header.e_phoff);
  LoadedFile file =
      describe(library.l_name, library.l_addr, {table, has_table ? header.e_phnum : size_t{0}});
  file.mapping = found.map_start;
  file.start = reinterpret_cast<uintptr_t>(found.map_start);
  file.end = reinterpret_cast<uintptr_t>(found.map_end);
  if (file.mark.empty()) file.mark.assign(found.map_start, kPageBytes);
  return file;
}

std::optional<LoadedFile> search_with_lock(uintptr_t address) {
  struct Search {
    uintptr_t address;
    std::optional<dl_phdr_info> found;
  } search{address, std::nullopt};
  dl_iterate_phdr(
      [](dl_phdr_info* library, size_t, void* context) {
        auto& wanted = *static_cast<Search*>(context);
        for (const Elf64_Phdr& segment : Segments(library->dlpi_phdr, library->dlpi_phnum)) {
          if (segment.p_type == PT_LOAD &&
              wanted.address - library->dlpi_addr - segment.p_vaddr < segment.p_memsz) {
            wanted.found = *library;
          }
        }
        return wanted.found ? 1 : 0;
      },
      &search);
  if (!search.found) return std::nullopt;
  const dl_phdr_info& found = *search.found;
  return describe(found.dlpi_name, found.dlpi_addr, {found.dlpi_phdr, found.dlpi_phnum});
}

uint64_t count_unloads() {
  uint64_t count = 0;
  dl_iterate_phdr(
      [](dl_phdr_info* library, size_t, void* result) {
        *static_cast<uint64_t*>(result) = library->dlpi_subs;
        return 1;
      },
      &count);
  return count;
}

}  // namespace

Loader::FindObject Loader::find_object_of_libc() {
  void* function = dlsym(RTLD_DEFAULT, "_dl_find_object");
  dlerror();
  return reinterpret_cast<FindObject>(function);
}

Loader::Loader(FindObject find_object) : find_object_(find_object) {
  if (!takes_a_lock()) return;
  static Loader* loader = nullptr;
  loader = this;
  pthread_atfork(
      [] {
        ++loader->forks_;
        poll_until([] { return loader->visitors_ == 0; }, kForkPatience);
      },
      [] { --loader->forks_; }, [] { loader->forks_ = loader->visitors_ = 0; });
}

Loader::Visit::Visit(Loader& loader) : loader_(loader) {
  if (!loader_.takes_a_lock()) return;
  ++loader_.visitors_;
  for (bool is_patient = true; is_patient && loader_.forks_ > 0; ++loader_.visitors_) {
    --loader_.visitors_;
    is_patient = poll_until([this] { return loader_.forks_ == 0; }, kForkPatience);
  }
  unloads_ = count_unloads();
}

Loader::Visit::~Visit() {
  if (loader_.takes_a_lock()) --loader_.visitors_;
}

std::optional<LoadedFile> Loader::Visit::file_at(uintptr_t address) const {
  if (loader_.takes_a_lock()) {
    std::optional<LoadedFile> file = search_with_lock(address);
    if (file) file->unloads_before = unloads_;
    return file;
  }
  FoundObject found;
  return loader_.find_object_(address, &found) == 0 ? describe(found) : std::nullopt;
}

bool Loader::Visit::is_still_loaded(const LoadedFile& file, uintptr_t address) const {
  if (file.loaded_name.empty()) return true;
  if (loader_.takes_a_lock()) return file.unloads_before == unloads_;
  FoundObject found;
  return loader_.find_object_(address, &found) == 0 && found.map_start == file.mapping &&
         std::memcmp(found.map_start + file.mark_offset, file.mark.data(), file.mark.size()) == 0 &&
         std::strcmp(found.library->l_name, file.loaded_name.c_str()) == 0;
}

}  // namespace kernwire::probe
