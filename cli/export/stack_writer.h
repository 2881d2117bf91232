#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cli/export/output.h"

namespace kernwire::cli {

enum class StackWeight { kGpuTime, kCpuSamples };

// Empty text is not known.
struct StackFrame {
  auto operator<=>(const StackFrame&) const = default;
  // The function, or else its library in brackets. Never empty.
  std::string name() const;

  std::string function;
  std::string file;
  int64_t line = 0;  // 0 if it is not known
  std::string library;
};

struct WeightedStack {
  std::vector<StackFrame> frames;  // outermost first, and at least one
  int64_t count = 0;               // of launches or samples
  std::optional<int64_t> time_ns;
  std::string state;  // of the sampled threads
};

// Writes one format of stacks, as they arrive.
class StackWriter {
 public:
  virtual ~StackWriter() = default;
  virtual void add(const WeightedStack& stack) = 0;
};

// The output must outlive each of these.
std::unique_ptr<StackWriter> make_pprof_writer(Output& output, StackWeight weight);
std::unique_ptr<StackWriter> make_folded_writer(Output& output, StackWeight weight);

}  // namespace kernwire::cli
