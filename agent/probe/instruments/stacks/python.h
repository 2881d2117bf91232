#pragma once

#include <atomic>
#include <cstring>
#include <memory>
#include <string>

#include "agent/probe/cpython.h"

namespace kernwire::probe {

struct OwnMemory {
  template <typename Value>
  Value read(uintptr_t address) const {
    Value value;
    std::memcpy(&value, reinterpret_cast<const void*>(address), sizeof value);
    return value;
  }
  std::string_view bytes(uintptr_t address, size_t size) const {
    return {reinterpret_cast<const char*>(address), size};
  }
};

// The CPython in this process. Nothing here takes the GIL. Thread-safe.
class Python {
 public:
  // While it lives, the calling thread's frames may be read.
  //
  // As Python exits, it frees the frames of daemon threads that are still in native code. So an
  // `atexit` function of ours waits for those that are being read, and stops any more reading.
  class Reading {
   public:
    explicit Reading(Python* python);
    Reading(const Reading&) = delete;
    ~Reading();

    // 0 if the thread has no frames that may be read.
    uintptr_t thread_state() const { return thread_state_; }

   private:
    Python* counted_by_ = nullptr;
    uintptr_t thread_state_ = 0;
  };

  struct Search {
    Python* python = nullptr;     // never destroyed
    std::string unknown_version;  // of a Python whose frames we can't read
    int (*holds_gil)() = nullptr;
  };
  // Call it once, from InitializeInjection, since it waits for the loader's lock.
  static Search find();

  const cpython::Reader<OwnMemory>& reader() const { return reader_; }
  uintptr_t evaluation_loop() const;

 private:
  struct Api;

  Python(std::unique_ptr<Api> api, const cpython::Reader<OwnMemory>& reader);
  static int register_at_exit(void* python);
  static void* stop_reading(void* module, void* arguments);

  const std::unique_ptr<Api> api_;
  const cpython::Reader<OwnMemory> reader_;
  std::atomic<bool> is_guarded_ = false;
  std::atomic<bool> is_exiting_ = false;
  std::atomic<int> readers_ = 0;
};

}  // namespace kernwire::probe
