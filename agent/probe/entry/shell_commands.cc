// Stands in for system and popen. They take no variables, and to change `environ` for them would
// show the change to other threads. So libc's own function gets a command by which its shell sets
// LD_PRELOAD and becomes a second shell, which runs the program's command. Signals, cancellation,
// pclose and the exit status all stay libc's work.

#include <paths.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <cstdlib>

#include "agent/probe/entry/preloading.h"

namespace kernwire::probe {
namespace {

// A shell command in a fixed space.
class Command {
 public:
  Command& add(const char* syntax) {
    for (; *syntax != '\0'; ++syntax) put(*syntax);
    return *this;
  }

  Command& add_quoted(const char* text) {
    put('\'');
    for (; *text != '\0'; ++text) {
      if (*text == '\'') add(R"('\')");
      put(*text);
    }
    put('\'');
    return *this;
  }

  // Null if it didn't fit.
  const char* text() const { return size_ < text_.size() ? text_.data() : nullptr; }

 private:
  void put(char character) {
    if (size_ < text_.size()) text_[size_++] = character;
  }

  std::array<char, 8192> text_{};
  size_t size_ = 0;
};

template <typename Run>
[[gnu::noinline]] auto run_preloaded(const char* command, const PreloadList& list, Run run) {
  Command outer;
  outer.add("export ").add(PreloadList::kPrefix);
  if (list.theirs.value != nullptr) outer.add_quoted(list.theirs.value).add(":");
  outer.add_quoted(list.ours).add("; exec " _PATH_BSHELL " -c ").add_quoted(command).add(" sh");
  return run(outer.text() != nullptr ? outer.text() : command);
}

template <typename Run>
auto run_command(const char* command, Run run) {
  // Whether the first two are options depends on libc's version. SHELLOPTS can make bash print
  // its commands.
  if (command == nullptr || *command == '-' || *command == '+' ||
      find_variable(environ, "SHELLOPTS=").value != nullptr) {
    return run(command);
  }
  const PreloadList list = preload_list_for({_PATH_BSHELL}, environ);
  return list ? run_preloaded(command, list, run) : run(command);
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
#pragma GCC visibility push(default)
extern "C" {

int system(const char* command) {
  return run_command(command, libc().system);
}

FILE* popen(const char* command, const char* mode) {
  return run_command(command, [mode](const char* text) { return libc().popen(text, mode); });
}

}  // extern "C"
#pragma GCC visibility pop
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

}  // namespace kernwire::probe
