#include "agent/probe/instruments/stacks/autograd.h"

#include <dlfcn.h>

#include <atomic>
#include <string_view>
#include <typeinfo>

#include "agent/probe/system.h"

namespace kernwire::probe {
namespace {

// These operators make a view, and launch nothing. The next launch is some later line's.
constexpr std::string_view kViews =
    " Alias AsStrided Conj Diagonal Expand LiftFresh NegView NestedGetValues NestedViewFromBuffer "
    "NestedViewFromJagged Permute ReshapeAlias Select Slice SliceInverse Split SplitWithSizes "
    "Squeeze T Transpose Unbind Unfold UnsafeSplit UnsafeSplitWithSizes UnsafeView Unsqueeze "
    "Values View ViewAsComplex ViewAsReal ";

// In words from a node's sequence number.
constexpr size_t kThreadNumberField = 3;

// Set if this PyTorch's nodes are not laid out as we know them.
std::atomic<bool> is_unknown = false;

uint32_t node_number(uint64_t thread, uint64_t sequence) {
  return static_cast<uint32_t>(sequence + thread * 0x9E3779B1);
}

bool is_view(std::string_view name) {
  for (size_t at = kViews.find(name, 1); at != kViews.npos; at = kViews.find(name, at + 1)) {
    if (kViews[at - 1] == ' ' && kViews.substr(at + name.size()).starts_with(' ')) return true;
  }
  return false;
}

// By a mangled name, such as N5torch8autograd9generated14AddmmBackward0E. Whether a user's own
// autograd.Function launches anything can't be known.
bool operator_launches(std::string_view node_type) {
  constexpr std::string_view kBuiltIn = "N5torch8autograd9generated";
  if (!node_type.starts_with(kBuiltIn)) return false;
  const size_t start = node_type.find_first_not_of("0123456789", kBuiltIn.size());
  const size_t end = node_type.find("Backward");
  return end != node_type.npos && !is_view(node_type.substr(start, end - start));
}

}  // namespace

// A std::shared_ptr, or in newer releases a c10::intrusive_ptr, which is only its first word.
struct Autograd::NodeHandle {
  uintptr_t* node = nullptr;
  uintptr_t* counts = nullptr;
};

std::optional<Autograd> Autograd::find() {
  const std::string path = loaded_library("libtorch_cpu.so");
  void* library = path.empty() ? nullptr : dlopen(path.c_str(), RTLD_LAZY | RTLD_NOLOAD);
  if (library == nullptr) return std::nullopt;
  bool is_whole = true;
  const auto load = [&]<typename Target>(Target& target, const char* name) {
    target = reinterpret_cast<Target>(dlsym(library, name));
    is_whole = is_whole && target;
  };
  Autograd found;
  load(found.backward_loop_,
       "_ZN5torch8autograd6Engine11thread_mainERKSt10shared_ptrINS0_9GraphTaskEE");
  load(found.next_sequence_number_, "_ZN2at15sequence_number4peekEv");
  load(found.thread_number_, "_ZN2at14RecordFunction15currentThreadIdEv");
  load(found.current_node_, "_ZN5torch8autograd16get_current_nodeEv");
  found.nodes_count_their_owners_ =
      dlsym(library, "_ZN5torch8autograd4Node17release_resourcesEv") != nullptr;
  dlerror();
  return is_whole ? std::optional(found) : std::nullopt;
}

uint32_t Autograd::newest_node() const {
  return node_number(thread_number_(), next_sequence_number_() - 1);
}

std::optional<uint32_t> Autograd::running_node() const {
  if (is_unknown.load(std::memory_order_relaxed)) return std::nullopt;
  NodeHandle handle;
  current_node_(&handle);
  uintptr_t* node = handle.node;
  if (node == nullptr) return std::nullopt;
  // A shared node begins with a weak pointer to itself. The other kind begins with its counts.
  const bool is_shared = handle.counts != nullptr && node[1] == reinterpret_cast<uintptr_t>(node) &&
                         node[2] == reinterpret_cast<uintptr_t>(handle.counts);
  if (!is_shared && (handle.counts != nullptr || !nodes_count_their_owners_)) {
    is_unknown = true;
    return std::nullopt;
  }
  // Gives the handle back. The engine holds the node too, so this never frees it.
  __atomic_fetch_sub(reinterpret_cast<uint32_t*>(is_shared ? &handle.counts[1] : &node[1]), 1,
                     __ATOMIC_RELEASE);
  const std::type_info* type = reinterpret_cast<const std::type_info* const*>(node[0])[-1];
  if (type == nullptr || !operator_launches(type->name())) return std::nullopt;
  const uintptr_t* sequence_number = is_shared ? &node[3] : &node[2];
  return node_number(sequence_number[kThreadNumberField], *sequence_number);
}

}  // namespace kernwire::probe
