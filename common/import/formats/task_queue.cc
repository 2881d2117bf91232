#include "common/import/formats/task_queue.h"

#include <system_error>

namespace kernwire::readers {
namespace {

constexpr size_t kMostTasks = 8;

}  // namespace

TaskQueue::~TaskQueue() {
  if (!thread_.joinable()) return;
  {
    const std::lock_guard lock(mutex_);
    is_closing_ = true;
  }
  changed_.notify_one();
  thread_.join();
}

void TaskQueue::work() {
  std::unique_lock lock(mutex_);
  while (!failure_) {
    changed_.wait(lock, [this] { return is_closing_ || !tasks_.empty(); });
    if (is_closing_) return;
    std::function<void()> task = std::move(tasks_.front());
    lock.unlock();
    std::exception_ptr failure;
    try {
      task();
    } catch (...) {
      failure = std::current_exception();
    }
    task = nullptr;
    lock.lock();
    failure_ = failure;
    tasks_.pop_front();
    changed_.notify_one();
  }
}

void TaskQueue::wait_for_at_most(size_t tasks, std::unique_lock<std::mutex>& lock) {
  changed_.wait(lock, [&] { return failure_ || tasks_.size() <= tasks; });
  if (failure_) std::rethrow_exception(failure_);
}

void TaskQueue::add(std::function<void()> task) {
  try {
    if (!thread_.joinable()) thread_ = std::thread([this] { work(); });
  } catch (const std::system_error&) {
    return task();
  }
  std::unique_lock lock(mutex_);
  wait_for_at_most(kMostTasks - 1, lock);
  tasks_.push_back(std::move(task));
  changed_.notify_one();
}

bool TaskQueue::is_behind() {
  const std::lock_guard lock(mutex_);
  return tasks_.size() >= kMostTasks / 2;
}

void TaskQueue::wait_for_all() {
  std::unique_lock lock(mutex_);
  wait_for_at_most(0, lock);
}

}  // namespace kernwire::readers
