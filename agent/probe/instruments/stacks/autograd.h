#pragma once

#include <cstdint>
#include <optional>

namespace kernwire::probe {

// Asks PyTorch which operator a launch belongs to. An operator that needs a gradient makes a node
// before it launches anything, and the backward pass later runs that node. Both answers are a
// number that stands for the node.
class Autograd {
 public:
  // Null without PyTorch. Call it from InitializeInjection, since it waits for the loader's lock.
  static std::optional<Autograd> find();

  // The address of the function in which a thread runs nodes.
  uintptr_t backward_loop() const { return backward_loop_; }

  // The node that the calling thread made last.
  uint32_t newest_node() const;
  // Only from inside backward_loop(). Null unless the first launch after the node was made is sure
  // to have been its operator's.
  std::optional<uint32_t> running_node() const;

 private:
  struct NodeHandle;

  uintptr_t backward_loop_ = 0;
  uint64_t (*next_sequence_number_)() = nullptr;
  uint64_t (*thread_number_)() = nullptr;
  void (*current_node_)(NodeHandle* result) = nullptr;
  bool nodes_count_their_owners_ = false;
};

}  // namespace kernwire::probe
