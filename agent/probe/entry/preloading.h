// Keeps this library preloaded in a run's processes, and out of their sight. Each process takes it
// out of LD_PRELOAD as it starts, and puts it back only for a program that it starts and that
// accepts it. So the variable never reaches a container, another host or a program that it harms.
//
// Nothing here allocates or changes errno, since it runs between vfork and exec.
#pragma once

#include <alloca.h>

#include <algorithm>
#include <cstring>

#include "agent/probe/entry/libc.h"

namespace kernwire::probe {

struct Variable {
  size_t index = 0;  // the list's end, if the variable is not set
  char* value = nullptr;
};

// Not getenv, which bash replaces with its own. The prefix is the name and "=".
Variable find_variable(Strings variables, const char* prefix);

struct Target {
  static constexpr int kNoDescriptor = -1;

  const char* file;
  bool is_searched_for = false;
  bool may_change_folder = false;  // before it starts, so a relative path may mean another file
  int descriptor = kNoDescriptor;  // of the folder that `file` is in, or of the file if that is ""
};

// The LD_PRELOAD that a program is to have: the user's list, if any, and then this library.
struct PreloadList {
  static constexpr const char* kPrefix = "LD_PRELOAD=";

  // False if the program is to start without our library.
  explicit operator bool() const { return ours != nullptr; }

  Variable theirs;
  const char* ours = nullptr;
};

PreloadList preload_list_for(const Target& target, Strings variables);

// Calls `start` with the variables that the target is to have.
template <typename Start>
int start_program(const Target& target, Strings variables, Start start) {
  // The copies go on the stack.
  constexpr size_t kMostVariables = 2048;
  const PreloadList list = preload_list_for(target, variables);
  if (!list) return start(variables);
  size_t count = 0;
  while (variables[count] != nullptr) ++count;
  if (count > kMostVariables) return start(variables);
  const auto [index, theirs] = list.theirs;
  const char* before = theirs != nullptr ? variables[index] : PreloadList::kPrefix;
  auto* entry = static_cast<char*>(alloca(std::strlen(before) + std::strlen(list.ours) + 2));
  stpcpy(stpcpy(stpcpy(entry, before), theirs != nullptr ? ":" : ""), list.ours);
  auto** copy = static_cast<char**>(alloca((count + 2) * sizeof(char*)));
  std::copy_n(variables, count, copy);
  copy[count] = copy[count + 1] = nullptr;
  copy[index] = entry;
  return start(copy);
}

}  // namespace kernwire::probe
