#pragma once

#include <sys/types.h>

#include <initializer_list>
#include <string_view>
#include <vector>

#include "common/os/host.h"

namespace kernwire {

// A process's environment and those of its ancestors. One environment holds the variables of every
// launcher above it, and can't show which launcher came last. The level at which each variable
// first appears does show that.
class Ancestry {
 public:
  struct Level {
    pid_t pid = 0;
    Environment environment;
  };

  Ancestry() = default;
  // Nearest first. Not empty.
  explicit Ancestry(std::vector<Level> levels) : levels_(std::move(levels)) {}

  // The levels are `now`, then the environment that the process started with, then the same for
  // each ancestor that we may read. If the walk reaches the process of `known`, it takes the rest
  // from `known`.
  static Ancestry of(pid_t pid, Environment now, const Ancestry& known = {});

  const Environment& environment() const { return levels_.front().environment; }
  const std::vector<Level>& levels() const { return levels_; }

  // The nearest level at which one of these variables was set, changed or unset. A variable that
  // was set where we can't see, such as on another host, counts as set at the last level.
  size_t depth_of(std::initializer_list<std::string_view> names) const;

 private:
  std::vector<Level> levels_;
};

}  // namespace kernwire
