#include "common/launch/local_ranks.h"

#include <algorithm>
#include <set>

#include "common/os/process_facts.h"

namespace kernwire {
namespace {

// The processes of one node, where the first has started the others as its children.
struct Family {
  pid_t first = 0;
  int64_t size = 0;
};

std::optional<Family> family_of(pid_t parent) {
  using Command = std::vector<std::string>;
  const fs::path executable = executable_of(parent);
  int64_t highest = 0;
  std::set<Command> of_zero, of_others;
  for (const pid_t child : Children().of(parent)) {
    const auto environment = first_environment_of(child);
    const auto local = environment ? number_in(*environment, "LOCAL_RANK") : std::nullopt;
    // A shell or a launcher is not a rank. Lightning starts its ranks with the Python that it runs
    // in.
    if (!local || executable_of(child) != executable) continue;
    highest = std::max(highest, *local);
    (*local == 0 ? of_zero : of_others).insert(command_line_of(child));
  }
  // Whoever starts local rank 0 as well is only a launcher. A rank's data loaders also inherit
  // its 0, but they run another command.
  const bool starts_all =
      std::ranges::any_of(of_zero, [&](const Command& each) { return of_others.contains(each); });
  if (highest == 0 || starts_all) return std::nullopt;
  return Family{parent, highest + 1};
}

// The first process set LOCAL_RANK after it had begun. A child that it has forked looks the same.
std::optional<Family> find_family(const Ancestry& ancestry, size_t depth) {
  const std::vector<Ancestry::Level>& levels = ancestry.levels();
  const size_t end = std::min(levels.size(), depth + (depth == 0 ? 3 : 2));
  for (size_t level = depth + 1; level < end; ++level) {
    if (const auto family = family_of(levels[level].pid)) return family;
  }
  return std::nullopt;
}

// By Python's multiprocessing, as ddp_spawn's ranks are. They set LOCAL_RANK themselves.
bool is_spawned_worker(const Ancestry& ancestry, size_t depth) {
  return depth == 0 && std::ranges::count(command_line_of(ancestry.levels().front().pid),
                                          "--multiprocessing-fork") > 0;
}

// The numbers of processes on each node that fit a job of this size.
std::vector<int64_t> possible_node_sizes(int64_t world, int64_t node, int64_t least) {
  constexpr int64_t kMostOnANode = 1024;
  std::vector<int64_t> sizes;
  for (int64_t size = least; size <= kMostOnANode; ++size) {
    if (world % size == 0 && world / size > node) sizes.push_back(size);
  }
  return sizes;
}

std::optional<int64_t> stated_node_size(const Environment& environment, int64_t world,
                                        const std::vector<int64_t>& possible) {
  for (const char* name : {"PET_NNODES", "SLURM_NNODES"}) {
    const auto nodes = number_in(environment, name, 1);
    if (nodes && world % *nodes == 0 && std::ranges::count(possible, world / *nodes) > 0)
      return world / *nodes;
  }
  return std::nullopt;
}

}  // namespace

std::optional<Launch> launch_by_local_rank(const Ancestry& ancestry) {
  const Environment& environment = ancestry.environment();
  const int64_t local = number_in(environment, "LOCAL_RANK").value_or(0);
  const int64_t node = number_in(environment, "NODE_RANK").value_or(0);
  Launch launch{.launcher = Launcher::kLocalRank, .depth = ancestry.depth_of({"LOCAL_RANK"})};
  const auto family = find_family(ancestry, launch.depth);

  // ddp_spawn sets no WORLD_SIZE, and one that came with an outer RANK may count only nodes.
  const bool size_is_outer = !family && environment.has("RANK") &&
                             ancestry.depth_of({"WORLD_SIZE"}) >= ancestry.depth_of({"RANK"});
  if (!size_is_outer) launch.size = number_in(environment, "WORLD_SIZE", 1);
  // The only process on its node has the rank that the node was given.
  if (size_is_outer && local == 0 && !is_spawned_worker(ancestry, launch.depth))
    return std::nullopt;

  std::optional<int64_t> node_size;
  if (launch.size) {
    const std::vector<int64_t> possible =
        possible_node_sizes(*launch.size, node, std::max(local + 1, family ? family->size : 1));
    if (possible.empty() && environment.has("RANK")) return std::nullopt;
    if (possible.empty()) launch.size.reset();
    node_size = stated_node_size(environment, launch.size.value_or(0), possible);
    const bool is_counted = family && !possible.empty() && possible.front() == family->size;
    if (!node_size && (is_counted || possible.size() == 1)) node_size = possible.front();
  }
  if (node > 0 && !node_size) return launch;
  const int64_t first_rank = node * node_size.value_or(0);
  launch.rank = first_rank + local;
  if (family) launch.first = {family->first, first_rank};
  return launch;
}

}  // namespace kernwire
