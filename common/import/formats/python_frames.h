// Python frames as PyTorch's profiler writes them.
#pragma once

#include <unordered_map>
#include <vector>

#include "common/import/formats/source_writer.h"

namespace kernwire::readers {

// Numbers the frames of one process, and reads each distinct text only once.
class PythonFrames {
 public:
  PythonFrames(SourceWriter& writer, int64_t process) : writer_(writer), process_(process) {}

  // Such as "train.py(88): step", "nn.Module: Linear_0" or "<built-in function len>".
  int64_t frame(const Name& text);
  // Frames with a semicolon between them. The innermost is first, there and in the result.
  const std::vector<int64_t>& call_stack(const Name& text);

 private:
  int64_t parse(std::string_view text);

  SourceWriter& writer_;
  const int64_t process_;
  std::unordered_map<const Name*, int64_t> frames_;
  std::unordered_map<const Name*, std::vector<int64_t>> call_stacks_;
};

}  // namespace kernwire::readers
