#pragma once

#include <span>
#include <unordered_map>
#include <vector>

#include "agent/probe/instruments/stacks/python.h"

namespace kernwire::probe {

// The Python frames of one thread, which must be the only one to use it.
class PythonStack {
 public:
  void walk(const cpython::Reader<OwnMemory>& reader, uintptr_t thread_state);
  void clear();

  // Of the last walk, innermost first.
  std::span<const cpython::Frame> frames() const { return frames_; }
  uint64_t key() const { return key_; }

 private:
  struct Code {
    std::string name;
    std::string file;
    std::string line_table;
    int first_line = 0;
    uint64_t key = 0;
  };

  uint64_t key_by_content(const cpython::Reader<OwnMemory>& reader, uintptr_t code);

  std::unordered_map<uintptr_t, Code> codes_;
  size_t code_bytes_ = 0;
  std::vector<cpython::Frame> frames_;
  uint64_t key_ = 0;
};

}  // namespace kernwire::probe
