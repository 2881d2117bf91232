// Folded stacks, as flamegraph.pl and speedscope read them: "main;step;launch 1200".
#include <fmt/format.h>

#include <algorithm>

#include "cli/export/stack_writer.h"
#include "common/text/text.h"

namespace kernwire::cli {
namespace {

// The format has no escapes, so a name's semicolons must go.
std::string folded_text(std::string_view text) {
  std::string safe = printable(text);
  std::ranges::replace(safe, ';', ',');
  return safe;
}

std::string text_of(const StackFrame& frame) {
  if (frame.file.empty()) return frame.name();
  if (frame.line == 0) return fmt::format("{} ({})", frame.name(), frame.file);
  return fmt::format("{} ({}:{})", frame.name(), frame.file, frame.line);
}

class FoldedWriter final : public StackWriter {
 public:
  FoldedWriter(Output& output, StackWeight weight) : output_(output), weight_(weight) {}

  void add(const WeightedStack& stack) override {
    std::vector<std::string> frames;
    frames.reserve(stack.frames.size() + 1);
    for (const StackFrame& frame : stack.frames) frames.push_back(folded_text(text_of(frame)));
    if (!stack.state.empty() && stack.state != "running")
      frames.push_back("[" + folded_text(stack.state) + "]");
    const int64_t value =
        weight_ == StackWeight::kGpuTime ? stack.time_ns.value_or(0) : stack.count;
    output_.write(fmt::format("{} {}\n", fmt::join(frames, ";"), value));
  }

 private:
  Output& output_;
  const StackWeight weight_;
};

}  // namespace

std::unique_ptr<StackWriter> make_folded_writer(Output& output, StackWeight weight) {
  return std::make_unique<FoldedWriter>(output, weight);
}

}  // namespace kernwire::cli
