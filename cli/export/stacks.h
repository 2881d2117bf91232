#pragma once

#include "cli/collector/client.h"
#include "cli/export/stack_writer.h"

namespace kernwire::cli {

using MakeStackWriter = std::unique_ptr<StackWriter> (*)(Output&, StackWeight);

// Writes the stacks of the request's part of a session, and returns what it wrote. With no weight
// it takes GPU time, or else CPU samples. Throws Error if there are no such stacks.
std::string export_stacks(Client& client, const v1::ExportRequest& request,
                          std::optional<StackWeight> weight, MakeStackWriter make, Output& output);

}  // namespace kernwire::cli
