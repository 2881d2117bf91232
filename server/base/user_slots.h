#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>

namespace kernwire::server {

// A limited number of slots, of which one user can never take all. Thread-safe.
class UserSlots {
 public:
  UserSlots(int64_t in_all, int64_t for_each_user)
      : in_all_(in_all), for_each_user_(for_each_user) {}

  // The slot is held while the result lives. Null if none is free for this user.
  std::shared_ptr<void> take(const std::string& user) {
    const std::lock_guard lock(mutex_);
    if (taken_ >= in_all_ || by_user_[user] >= for_each_user_) return nullptr;
    ++taken_;
    ++by_user_[user];
    return {this, [this, user](void*) { give_back(user); }};
  }

  int64_t taken() const {
    const std::lock_guard lock(mutex_);
    return taken_;
  }

 private:
  void give_back(const std::string& user) {
    const std::lock_guard lock(mutex_);
    --taken_;
    if (--by_user_[user] == 0) by_user_.erase(user);
  }

  const int64_t in_all_;
  const int64_t for_each_user_;
  mutable std::mutex mutex_;
  int64_t taken_ = 0;
  std::map<std::string, int64_t> by_user_;
};

}  // namespace kernwire::server
