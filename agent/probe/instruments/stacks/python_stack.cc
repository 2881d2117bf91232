#include "agent/probe/instruments/stacks/python_stack.h"

#include "agent/probe/instruments/stacks/keys.h"

namespace kernwire::probe {
namespace {

constexpr size_t kMostCodeBytes = 4 << 20;

}  // namespace

void PythonStack::clear() {
  frames_.clear();
  key_ = 0;
}

void PythonStack::walk(const cpython::Reader<OwnMemory>& reader, uintptr_t thread_state) {
  clear();
  reader.walk(thread_state, kMostPythonFrames, [&](const cpython::Frame& frame) {
    frames_.push_back(frame);
    if (frame.code == 0) return;
    // The address alone would not do: once code is freed, other code takes its place.
    const uint64_t version = reader.version(frame.code);
    const uint64_t code =
        version != 0 ? mix(frame.code, version << 32) : key_by_content(reader, frame.code);
    key_ = mix(key_, code + frame.offset);
  });
}

// To compare with a copy is much quicker than to hash again.
uint64_t PythonStack::key_by_content(const cpython::Reader<OwnMemory>& reader, uintptr_t code) {
  if (code_bytes_ > kMostCodeBytes) {
    codes_.clear();
    code_bytes_ = 0;
  }
  const std::string_view name = reader.name_characters(code);
  const std::string_view file = reader.file_characters(code);
  const std::string_view line_table = reader.line_table(code);
  const int first_line = reader.first_line(code);
  Code& known = codes_[code];
  if (known.key == 0 || known.first_line != first_line || known.name != name ||
      known.file != file || known.line_table != line_table) {
    known = {std::string(name), std::string(file), std::string(line_table), first_line,
             mix(mix(mix(first_line, name), file), line_table)};
    code_bytes_ += sizeof known + name.size() + file.size() + line_table.size();
  }
  return known.key;
}

}  // namespace kernwire::probe
