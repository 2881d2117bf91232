#pragma once

#include "cli/print/table_writer.h"
#include "cli/top/activity.h"

namespace kernwire::cli {

// One view for people, of at most `height` lines, each safe to print.
std::string draw_frame(const Activity& activity, Format format, size_t height);

}  // namespace kernwire::cli
