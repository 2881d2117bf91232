#pragma once

#include <array>
#include <deque>
#include <span>
#include <unordered_map>
#include <vector>

#include "agent/probe/instruments/stacks/loader.h"

namespace kernwire::probe {

// Addresses of code whose frames are special. 0 where the process lacks it.
struct Landmarks {
  uintptr_t in_probe = 0;
  uintptr_t in_cupti = 0;
  uintptr_t python_loop = 0;    // _PyEval_EvalFrameDefault, if Python's frames can be read
  uintptr_t autograd_loop = 0;  // the function in which PyTorch runs a backward pass
};

// Finds the native frames of one thread, which must be the only one to use it. It reads nothing
// outside that thread's stack, and needs no frame pointers.
//
// libgcc's unwinder, of which the probe has its own copy, is too slow for each launch. So this asks
// it only once for each return address where that frame keeps its caller's, and remembers the
// answer.
class NativeStack {
 public:
  enum class Role : uint8_t {
    kShown,
    kHidden,  // ours, CUPTI's or the interpreter's
    kPythonLoop,
    kAutogradLoop,
  };

  struct File : LoadedFile {
    uint64_t checked_in_walk = 0;
  };

  // A place that a call returns to.
  struct Site {
    enum class Rule : uint8_t { kFromStackPointer, kFromFramePointer, kIntricate, kOutermost };

    bool is_shown() const { return role == Role::kShown || role == Role::kAutogradLoop; }

    uintptr_t address = 0;
    uint64_t key = 0;  // of the file and the offset in it
    File* file = nullptr;
    Site* last_caller = nullptr;
    int32_t frame_end = 0;            // from the rule's register
    int16_t saved_frame_pointer = 0;  // from the frame's end; 0 if that register is unchanged
    Rule rule = Rule::kOutermost;
    Role role = Role::kShown;
  };

  struct Frame {
    const Site* site;
    uintptr_t end;  // the address just above it on the stack
  };

  explicit NativeStack(const Landmarks& landmarks);

  // False on a fibre's or a signal handler's own stack, whose bounds are unknown, or if the stack
  // is nearly full.
  bool has_room() const;
  // Only if has_room(). False inside a signal handler.
  bool walk(const Loader::Visit& loader);
  void clear();

  // Of the last walk. The frames are innermost first, without the hidden ones.
  std::span<const Frame> frames() const { return frames_; }
  uint64_t key() const { return key_; }
  bool is_in_backward_pass() const { return is_in_backward_pass_; }

 private:
  enum class Outcome { kDone, kLibraryChanged, kIntricate, kInSignalHandler };

  Outcome follow_rules(const Loader::Visit& loader);
  Outcome ask_libgcc(const Loader::Visit& loader);
  // 0 if the site's rule leads to no caller on this stack.
  uintptr_t end_of_frame(const Site& site, uintptr_t stack_pointer, uintptr_t frame_pointer) const;
  bool has_sound_caller(uintptr_t address, uintptr_t stack_pointer, uintptr_t frame_pointer,
                        const Loader::Visit& loader);
  bool is_current(const Site& site, const Loader::Visit& loader) const;
  void add(const Site& site, uintptr_t end);
  Site& site_at(uintptr_t address, const Loader::Visit& loader);
  Site& find_or_learn(uintptr_t address, const Loader::Visit& loader);
  File* file_at(uintptr_t address, const Loader::Visit& loader);
  Role role_of(const File& file, uintptr_t function) const;
  void forget();

  const Landmarks landmarks_;
  uintptr_t stack_start_ = 0;
  uintptr_t stack_end_ = 0;
  uint64_t walks_ = 0;

  // In the order of discovery, so that a stack's sites lie side by side.
  std::deque<Site> sites_;
  std::unordered_map<uintptr_t, Site*> sites_by_address_;
  // Quicker than that, for the sites that have many callers.
  static constexpr int kRecentBits = 10;
  std::array<Site*, 1 << kRecentBits> recent_sites_{};
  std::deque<File> files_;

  std::vector<Frame> frames_;
  uint64_t key_ = 0;
  bool is_in_backward_pass_ = false;
};

}  // namespace kernwire::probe
