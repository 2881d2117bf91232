#include "agent/probe/instruments/stacks/native_stack.h"

#include <pthread.h>
#include <unwind.h>

#include <array>
#include <utility>

#include "agent/probe/instruments/stacks/keys.h"

namespace kernwire::probe {
namespace {

// What the slowest path through the instrument may need.
constexpr size_t kStackBytesNeeded = 8 << 10;
// With no limit set, glibc says that the main thread's stack reaches down to the heap.
constexpr size_t kLargestStack = size_t{1} << 30;
constexpr size_t kMostSites = 1 << 17;

// DWARF's numbers for x86-64's registers.
constexpr int kFramePointer = 6;
constexpr int kStackPointer = 7;
constexpr int kReturnAddress = 16;

// These two are libgcc's `frame_state` and `dwarf_eh_bases`. They are part of its ABI, but in no
// header that it installs.
struct FrameRules {
  enum Saved : char { kUnchanged, kAtOffset };

  void* frame_end;
  void* exception_data;
  int64_t frame_end_offset;
  int64_t argument_bytes;
  std::array<int64_t, 18> offsets;
  uint16_t frame_end_register;
  uint16_t return_address_register;
  std::array<Saved, 18> saved;
};

struct FunctionBases {
  uintptr_t text;
  uintptr_t data;
  uintptr_t function;
};

}  // namespace

extern "C" {
// Null if the frame's end is given by an expression.
void* __frame_state_for(uintptr_t address, void* rules);
const void* _Unwind_Find_FDE(uintptr_t address, void* bases);
}

namespace {

void learn_rule(NativeStack::Site& site) {
  using enum NativeStack::Site::Rule;
  FrameRules rules{};
  site.rule = kIntricate;
  if (__frame_state_for(site.address - 1, &rules) == nullptr) return;
  if (rules.saved[kReturnAddress] != FrameRules::kAtOffset) {
    site.rule = kOutermost;
    return;
  }
  const bool is_saved = rules.saved[kFramePointer] == FrameRules::kAtOffset;
  const int64_t saved_at = is_saved ? rules.offsets[kFramePointer] : 0;
  if (rules.offsets[kReturnAddress] != -8 || !std::in_range<int32_t>(rules.frame_end_offset) ||
      (!is_saved && rules.saved[kFramePointer] != FrameRules::kUnchanged) || saved_at > 0 ||
      !std::in_range<int16_t>(saved_at)) {
    return;
  }
  site.frame_end = static_cast<int32_t>(rules.frame_end_offset);
  site.saved_frame_pointer = static_cast<int16_t>(saved_at);
  if (rules.frame_end_register == kStackPointer) site.rule = kFromStackPointer;
  if (rules.frame_end_register == kFramePointer) site.rule = kFromFramePointer;
}

uintptr_t word_at(uintptr_t address) {
  return *reinterpret_cast<const uintptr_t*>(address);
}

// Not a program of the user's that has Python linked into it.
bool is_interpreter(std::string_view path) {
  const std::string_view name = path.substr(path.rfind('/') + 1);
  return name.starts_with("python") || name.starts_with("libpython");
}

}  // namespace

NativeStack::NativeStack(const Landmarks& landmarks) : landmarks_(landmarks) {
  pthread_attr_t attributes;
  if (pthread_getattr_np(pthread_self(), &attributes) != 0) return;
  void* start = nullptr;
  size_t size = 0;
  pthread_attr_getstack(&attributes, &start, &size);
  pthread_attr_destroy(&attributes);
  stack_end_ = reinterpret_cast<uintptr_t>(start) + size;
  stack_start_ = stack_end_ - std::min(size, kLargestStack);
}

bool NativeStack::has_room() const {
  const auto here = reinterpret_cast<uintptr_t>(__builtin_frame_address(0));
  return here >= stack_start_ + kStackBytesNeeded && here < stack_end_;
}

void NativeStack::clear() {
  frames_.clear();
  key_ = 0;
  is_in_backward_pass_ = false;
}

void NativeStack::forget() {
  clear();
  recent_sites_.fill(nullptr);
  sites_by_address_.clear();
  sites_.clear();
  files_.clear();
}

bool NativeStack::walk(const Loader::Visit& loader) {
  if (sites_.size() > kMostSites) forget();
  ++walks_;
  const auto try_walk = [&] {
    const Outcome outcome = follow_rules(loader);
    return outcome == Outcome::kIntricate ? ask_libgcc(loader) : outcome;
  };
  Outcome outcome = try_walk();
  if (outcome == Outcome::kLibraryChanged) {
    forget();
    outcome = try_walk();
  }
  return outcome == Outcome::kDone;
}

inline bool NativeStack::is_current(const Site& site, const Loader::Visit& loader) const {
  if (site.file->checked_in_walk == walks_) return true;
  if (!loader.is_still_loaded(*site.file, site.address - 1)) return false;
  site.file->checked_in_walk = walks_;
  return true;
}

inline void NativeStack::add(const Site& site, uintptr_t end) {
  if (site.role == Role::kHidden) return;
  frames_.push_back({&site, end});
  if (site.is_shown()) key_ = mix(key_, site.key);
  if (site.role == Role::kAutogradLoop) is_in_backward_pass_ = true;
}

inline uintptr_t NativeStack::end_of_frame(const Site& site, uintptr_t stack_pointer,
                                           uintptr_t frame_pointer) const {
  const uintptr_t end =
      (site.rule == Site::Rule::kFromFramePointer ? frame_pointer : stack_pointer) + site.frame_end;
  const bool has_caller = site.rule != Site::Rule::kOutermost && end <= stack_end_ &&
                          end % 8 == 0 &&
                          end >= stack_pointer + std::max(8, -site.saved_frame_pointer);
  return has_caller ? end : 0;
}

// libgcc checks no bounds, and reads the code at whatever it takes for a return address.
bool NativeStack::has_sound_caller(uintptr_t address, uintptr_t stack_pointer,
                                   uintptr_t frame_pointer, const Loader::Visit& loader) {
  const Site& site = site_at(address, loader);
  if (site.file == nullptr) return false;
  if (site.rule == Site::Rule::kIntricate) return true;
  const uintptr_t end = end_of_frame(site, stack_pointer, frame_pointer);
  return end != 0 && site_at(word_at(end - 8), loader).file != nullptr;
}

[[gnu::noinline]] NativeStack::Outcome NativeStack::follow_rules(const Loader::Visit& loader) {
  using enum Site::Rule;
  clear();
  // Asking for it gives this function a frame pointer, behind which its caller's registers lie.
  const auto own_frame = reinterpret_cast<uintptr_t>(__builtin_frame_address(0));
  uintptr_t frame_pointer = word_at(own_frame);
  uintptr_t stack_pointer = own_frame + 16;
  Site* site = &site_at(word_at(own_frame + 8), loader);
  for (size_t depth = 0; depth < kMostNativeFrames && site->file != nullptr; ++depth) {
    if (!is_current(*site, loader)) return Outcome::kLibraryChanged;
    if (site->rule == kIntricate) return Outcome::kIntricate;
    const uintptr_t end = end_of_frame(*site, stack_pointer, frame_pointer);
    add(*site, end != 0 ? end : stack_pointer);
    if (end == 0) break;
    if (site->saved_frame_pointer != 0) frame_pointer = word_at(end + site->saved_frame_pointer);
    stack_pointer = end;
    const uintptr_t caller = word_at(end - 8);
    if (site->last_caller == nullptr || site->last_caller->address != caller) [[unlikely]] {
      Site& found = site_at(caller, loader);
      if (found.file == nullptr) break;
      site->last_caller = &found;
    }
    site = site->last_caller;
  }
  return Outcome::kDone;
}

NativeStack::Outcome NativeStack::ask_libgcc(const Loader::Visit& loader) {
  struct Step {
    uintptr_t address;
    uintptr_t stack_pointer;
  };
  struct Trace {
    NativeStack& stack;
    const Loader::Visit& loader;
    std::vector<Step> steps;
    bool is_in_signal_handler = false;
  } trace{*this, loader};
  trace.steps.reserve(kMostNativeFrames);
  _Unwind_Backtrace(
      [](_Unwind_Context* context, void* result) {
        auto& found = *static_cast<Trace*>(result);
        int was_interrupted = 0;
        const uintptr_t address = _Unwind_GetIPInfo(context, &was_interrupted);
        found.is_in_signal_handler = was_interrupted != 0;
        found.steps.push_back({address, _Unwind_GetCFA(context)});
        const bool goes_on =
            was_interrupted == 0 && found.steps.size() < kMostNativeFrames &&
            found.stack.has_sound_caller(address, _Unwind_GetCFA(context),
                                         _Unwind_GetGR(context, kFramePointer), found.loader);
        return goes_on ? _URC_NO_REASON : _URC_END_OF_STACK;
      },
      &trace);
  if (trace.is_in_signal_handler) return Outcome::kInSignalHandler;
  clear();
  for (size_t depth = 0; depth < trace.steps.size(); ++depth) {
    const Site& site = site_at(trace.steps[depth].address, loader);
    if (site.file == nullptr) break;
    if (!is_current(site, loader)) return Outcome::kLibraryChanged;
    add(site, trace.steps[std::min(depth + 1, trace.steps.size() - 1)].stack_pointer);
  }
  return Outcome::kDone;
}

inline NativeStack::Site& NativeStack::site_at(uintptr_t address, const Loader::Visit& loader) {
  Site*& recent = recent_sites_[(address * kKeyMixer) >> (64 - kRecentBits)];
  if (recent == nullptr || recent->address != address) recent = &find_or_learn(address, loader);
  return *recent;
}

// A site in no file is not remembered, since a library may be loaded there later.
NativeStack::Site& NativeStack::find_or_learn(uintptr_t address, const Loader::Visit& loader) {
  if (const auto known = sites_by_address_.find(address); known != sites_by_address_.end()) {
    return *known->second;
  }
  static Site nowhere;
  File* file = file_at(address - 1, loader);
  if (file == nullptr) return nowhere;
  Site site{.address = address,
            .key = mix(mix(mix(0, file->path), file->version), address - file->bias),
            .file = file};
  FunctionBases bases{};
  if (_Unwind_Find_FDE(address - 1, &bases) != nullptr) learn_rule(site);
  site.role = role_of(*file, bases.function);
  return *sites_by_address_.emplace(address, &sites_.emplace_back(site)).first->second;
}

NativeStack::File* NativeStack::file_at(uintptr_t address, const Loader::Visit& loader) {
  for (File& file : files_) {
    if (file.holds(address) && loader.is_still_loaded(file, address)) return &file;
  }
  std::optional<LoadedFile> found = loader.file_at(address);
  return found ? &files_.emplace_back(File{std::move(*found), walks_}) : nullptr;
}

NativeStack::Role NativeStack::role_of(const File& file, uintptr_t function) const {
  if (function != 0 && function == landmarks_.python_loop) return Role::kPythonLoop;
  if (function != 0 && function == landmarks_.autograd_loop) return Role::kAutogradLoop;
  const bool is_hidden = file.holds(landmarks_.in_probe) || file.holds(landmarks_.in_cupti) ||
                         (file.holds(landmarks_.python_loop) && is_interpreter(file.path));
  return is_hidden ? Role::kHidden : Role::kShown;
}

}  // namespace kernwire::probe
