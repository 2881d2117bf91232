#include "common/os/ancestry.h"

#include <algorithm>

#include "common/os/process_facts.h"

namespace kernwire {

Ancestry Ancestry::of(pid_t pid, Environment now, const Ancestry& known) {
  // Pids are reused, so a walk up through processes that are ending could loop.
  constexpr int kMostAncestors = 100;
  std::vector<Level> levels = {{pid, std::move(now)}};
  for (int step = 0; pid > 0 && step < kMostAncestors; ++step, pid = parent_of(pid)) {
    if (!known.levels_.empty() && known.levels_.front().pid == pid) {
      levels.insert(levels.end(), known.levels_.begin(), known.levels_.end());
      break;
    }
    if (auto first = first_environment_of(pid)) levels.push_back({pid, std::move(*first)});
  }
  return Ancestry(std::move(levels));
}

size_t Ancestry::depth_of(std::initializer_list<std::string_view> names) const {
  size_t depth = 0;
  const auto is_inherited = [&](std::string_view name) {
    return levels_[depth].environment.get(name) == levels_[depth + 1].environment.get(name);
  };
  while (depth + 1 < levels_.size() && std::ranges::all_of(names, is_inherited)) ++depth;
  return depth;
}

}  // namespace kernwire
