#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>

namespace kernwire::readers {

// Runs tasks in order on one other thread, or at once where no thread can be had. After a task has
// thrown, no other runs, and add() and wait_for_all() throw the same. For one caller at a time.
class TaskQueue {
 public:
  TaskQueue() = default;
  TaskQueue(const TaskQueue&) = delete;
  // Drops the tasks that have not begun.
  ~TaskQueue();

  // Waits while several are waiting already.
  void add(std::function<void()> task);
  void wait_for_all();
  // Whether it has enough tasks to stay busy for a while.
  bool is_behind();

 private:
  void work();
  void wait_for_at_most(size_t tasks, std::unique_lock<std::mutex>& lock);

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::function<void()>> tasks_;  // the first stays until it has ended
  std::exception_ptr failure_;
  bool is_closing_ = false;
  std::thread thread_;
};

}  // namespace kernwire::readers
