#include "common/records/stack_table.h"

#include <fmt/format.h>

namespace kernwire {

int64_t StackTable::frame(BatchBuilder& builder, const Frame& frame) {
  const auto [entry, is_new] = frames_.try_emplace(
      fmt::format("{:d} {} {} {} {}{}{}", frame.is_python, frame.line, frame.function.size(),
                  frame.file.size(), frame.function, frame.file, frame.library),
      std::ssize(frames_));
  if (is_new) builder.add_symbol(process_, entry->second, frame);
  return entry->second;
}

int64_t StackTable::stack(BatchBuilder& builder, std::span<const int64_t> frames,
                          int64_t forward_stack) {
  if (frames.empty() && forward_stack == kNull) return kNull;
  // Four bytes a number, since a long run may keep many deep stacks here.
  std::string key;
  key.reserve((frames.size() + 1) * sizeof(int32_t));
  const auto append = [&key](int64_t number) {
    const auto narrow = static_cast<int32_t>(number);
    key.append(reinterpret_cast<const char*>(&narrow), sizeof narrow);
  };
  append(forward_stack);
  for (const int64_t frame : frames) append(frame);
  const auto [entry, is_new] = stacks_.try_emplace(std::move(key), std::ssize(stacks_));
  if (is_new) builder.add_stack(process_, entry->second, frames, forward_stack);
  return entry->second;
}

}  // namespace kernwire
