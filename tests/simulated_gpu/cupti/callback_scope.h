// Tracks which of the client's callbacks this thread is inside, since that limits what it may do.
#pragma once

#include <utility>

namespace simulated_gpu {

enum class Callback { kNone, kApi, kState, kResource, kBuffer };

class CallbackScope {
 public:
  explicit CallbackScope(Callback callback) : outer_(std::exchange(current_, callback)) {}
  ~CallbackScope() { current_ = outer_; }
  CallbackScope(const CallbackScope&) = delete;
  CallbackScope& operator=(const CallbackScope&) = delete;

  static Callback current() { return current_; }
  static bool active() { return current_ != Callback::kNone; }

 private:
  static inline thread_local Callback current_ = Callback::kNone;
  Callback outer_;
};

}  // namespace simulated_gpu
