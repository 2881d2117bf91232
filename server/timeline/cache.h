#pragma once

#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <string>
#include <unordered_map>

namespace kernwire::timeline {

// Keeps the values that were used last, up to a total size. Thread-safe.
template <typename Value>
class Cache {
 public:
  using Shared = std::shared_ptr<const Value>;

  explicit Cache(size_t limit) : limit_(limit) {}

  // Null if it is absent.
  Shared find(const std::string& key) {
    const std::lock_guard lock(mutex_);
    const auto found = places_.find(key);
    if (found == places_.end()) return nullptr;
    items_.splice(items_.begin(), items_, found->second);
    return found->second->value;
  }

  Shared keep(const std::string& key, Value value) {
    const size_t size = value.memory_bytes();
    const Shared shared = std::make_shared<const Value>(std::move(value));
    const std::lock_guard lock(mutex_);
    forget_locked(key);
    while (!items_.empty() && size_ + size > limit_) forget_locked(items_.back().key);
    items_.push_front({key, shared, size});
    places_[key] = items_.begin();
    size_ += size;
    return shared;
  }

  void forget_if(const std::function<bool(const std::string& key)>& is_unwanted) {
    const std::lock_guard lock(mutex_);
    for (auto next = items_.begin(); next != items_.end();) {
      if (const Item& item = *next++; is_unwanted(item.key)) forget_locked(item.key);
    }
  }

 private:
  struct Item {
    std::string key;
    Shared value;
    size_t size;
  };

  void forget_locked(const std::string& key) {
    const auto place = places_.extract(key);
    if (!place) return;
    size_ -= place.mapped()->size;
    items_.erase(place.mapped());
  }

  const size_t limit_;
  std::mutex mutex_;
  std::list<Item> items_;  // the latest first
  std::unordered_map<std::string, typename std::list<Item>::iterator> places_;
  size_t size_ = 0;
};

}  // namespace kernwire::timeline
