#pragma once

#include <atomic>
#include <cstdint>
#include <optional>
#include <string>

namespace kernwire::probe {

// The program, or a shared library, as it is loaded.
struct LoadedFile {
  bool holds(uintptr_t address) const { return address >= start && address < end; }

  std::string path;
  std::string version;  // see file_version.h
  uintptr_t bias = 0;   // what the loader added to the file's addresses
  uintptr_t start = 0;
  uintptr_t end = 0;

  // These tell it from another library that is later loaded in its place.
  std::string loaded_name;  // empty for the program
  const void* mapping = nullptr;
  size_t mark_offset = 0;
  std::string mark;
  uint64_t unloads_before = 0;
};

// Asks the dynamic loader what is loaded where. Thread-safe.
//
// From 2.35, glibc answers without a lock. Before that it takes a lock, which libgcc's unwinder
// takes too. A thread may hold that lock while it waits for the GIL, as threadpoolctl's does, and a
// fork would leave it locked in the child. So every question must be asked during a Visit.
class Loader {
 public:
  class Visit {
   public:
    explicit Visit(Loader& loader);
    Visit(const Visit&) = delete;
    ~Visit();

    // Null for an address that is in no file, such as generated code.
    std::optional<LoadedFile> file_at(uintptr_t address) const;
    // Whether the file is still where it was. `address` was in it, and is on this thread's stack.
    bool is_still_loaded(const LoadedFile& file, uintptr_t address) const;

   private:
    Loader& loader_;
    uint64_t unloads_ = 0;
  };

  using FindObject = int (*)(uintptr_t address, void* result);
  // glibc's _dl_find_object, or null.
  static FindObject find_object_of_libc();

  // Make only one in a process, and never destroy it.
  explicit Loader(FindObject find_object);

  // If so, a thread that holds the GIL must not visit.
  bool takes_a_lock() const { return find_object_ == nullptr; }

 private:
  const FindObject find_object_;
  std::atomic<int> visitors_ = 0;
  std::atomic<int> forks_ = 0;
};

}  // namespace kernwire::probe
