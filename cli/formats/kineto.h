// Chrome's JSON trace format, as every version of PyTorch's profiler (Kineto), JAX and TensorFlow
// write it.
#pragma once

#include "cli/formats/input.h"
#include "cli/formats/source_writer.h"

namespace kernwire::cli {

bool is_chrome_trace(Input& input);
void read_chrome_trace(Input& input, SourceWriter& writer);

}  // namespace kernwire::cli
