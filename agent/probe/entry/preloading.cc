#include "agent/probe/entry/preloading.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <charconv>
#include <climits>
#include <csignal>
#include <cstdlib>
#include <cstring>

#include "agent/probe/entry/own_path.h"
#include "agent/probe/entry/preload_check.h"

namespace kernwire::probe {
namespace {

constexpr const char* kInjection = "NVTX_INJECTION64_PATH=";
// The copy goes on the stack.
constexpr size_t kMostPreloadBytes = 4096;

const char* preloaded_path = nullptr;  // null unless we were preloaded
FileId loader;

void remove_variable(size_t index, bool is_on_first_stack) {
  if (is_on_first_stack) {
    // The list's end stays where it is, since some runtimes look for the kernel's data after it.
    std::memmove(environ + 1, environ, index * sizeof(char*));
    ++environ;
  } else {
    for (char** entry = environ + index; *entry != nullptr; ++entry) entry[0] = entry[1];
  }
}

[[gnu::constructor]] void leave_preload_list(int argc, char** argv) {
  const Variable list = find_variable(environ, PreloadList::kPrefix);
  if (list.value == nullptr) return;
  const char* self = own_path();
  const char* separator = std::strrchr(list.value, ':');
  if (std::strcmp(separator != nullptr ? separator + 1 : list.value, self) != 0) return;
  const int saved_error = errno;
  char*& entry = environ[list.index];
  if (separator == nullptr) {
    remove_variable(list.index, environ == argv + argc + 1);
  } else if (char* theirs = strndup(entry, separator - entry)) {
    // A copy, since /proc/self/environ shows these bytes.
    entry = theirs;
  }
  libc();
  preloaded_path = self;
  loader = FileId::of(kLoaderPath);
  // NVTX will dlopen this library too. The first dlopen is slow, so do it now.
  if (void* library = dlopen(self, RTLD_LAZY)) {
    [[maybe_unused]] const void* function = dlsym(library, "InitializeInjectionNvtx2");
  }
  errno = saved_error;
}

// The process may have changed its user or its view of the files. access() ignores the capabilities
// that the exec will take away, and open() heeds a sandbox.
bool stays_loadable() {
  if (access(preloaded_path, R_OK) != 0) return false;
  const int fd = open(preloaded_path, O_RDONLY | O_CLOEXEC);
  return fd >= 0 && close(fd) == 0;
}

using Path = std::array<char, PATH_MAX>;

// The file that execvp would run. Null if we can't tell.
const char* search_path(const char* name, Path& path) {
  if (std::strchr(name, '/') != nullptr) return name;
  for (const char* folder = find_variable(environ, "PATH=").value; folder != nullptr;) {
    const size_t length = std::strcspn(folder, ":");
    if (length == 0 || length + std::strlen(name) + 2 > path.size()) return nullptr;
    stpcpy(stpcpy(stpncpy(path.data(), folder, length), "/"), name);
    if (access(path.data(), X_OK) == 0) return path.data();
    folder = folder[length] == ':' ? folder + length + 1 : nullptr;
  }
  return nullptr;
}

// A path to the file that execveat would run. Null if we can't tell.
const char* path_through(int descriptor, const char* file, Path& path) {
  constexpr size_t kLongestPrefix = 32;
  if (*file == '/') return file;
  if (kLongestPrefix + std::strlen(file) >= path.size()) return nullptr;
  char* end = stpcpy(path.data(), "/proc/self/fd/");
  end = std::to_chars(end, path.data() + kLongestPrefix, descriptor).ptr;
  stpcpy(stpcpy(end, *file != '\0' ? "/" : ""), file);
  return path.data();
}

[[gnu::noinline]] bool accepts_us(const Target& target) {
  Path buffer;
  const char* program = target.file;
  if (target.is_searched_for) program = search_path(target.file, buffer);
  if (target.descriptor != Target::kNoDescriptor) {
    program = path_through(target.descriptor, target.file, buffer);
  }
  return program != nullptr && (*program == '/' || !target.may_change_folder) &&
         accepts_preloading(program, loader) && stays_loadable();
}

// Such as a crash handler's, which may have no room for our buffers.
bool is_on_signal_stack() {
  stack_t stack{};
  return sigaltstack(nullptr, &stack) == 0 && (stack.ss_flags & SS_ONSTACK) != 0;
}

}  // namespace

Variable find_variable(Strings variables, const char* prefix) {
  const size_t length = std::strlen(prefix);
  size_t index = 0;
  for (; variables != nullptr && variables[index] != nullptr; ++index) {
    if (std::strncmp(variables[index], prefix, length) == 0) {
      return {index, variables[index] + length};
    }
  }
  return {index};
}

PreloadList preload_list_for(const Target& target, Strings variables) {
  if (preloaded_path == nullptr || target.file == nullptr) return {};
  const char* injected = find_variable(variables, kInjection).value;
  if (injected == nullptr || std::strcmp(injected, preloaded_path) != 0) return {};
  const Variable theirs = find_variable(variables, PreloadList::kPrefix);
  if (theirs.value != nullptr && (std::strlen(theirs.value) > kMostPreloadBytes ||
                                  std::strstr(theirs.value, preloaded_path) != nullptr)) {
    return {};
  }
  const int saved_error = errno;
  const bool is_harmless = !is_on_signal_stack() && accepts_us(target);
  errno = saved_error;
  return is_harmless ? PreloadList{theirs, preloaded_path} : PreloadList{};
}

}  // namespace kernwire::probe
