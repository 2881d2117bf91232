// The writer of the logs of the command-line profiler in CUDA 1.0 to 7.5: one for each context.
#pragma once

#include <functional>
#include <optional>

#include "cli/export/exporter.h"
#include "common/import/formats/legacy_config.h"

namespace kernwire::cli {

struct LegacySink {
  // Starts the log of the next context, which belongs to the process with this pid.
  std::function<void(std::optional<int64_t> pid)> begin_log;
  std::function<void(std::string_view text)> write;
};

// The output must outlive it.
LegacySink legacy_sink(Output& output, bool is_csv);

// With no configuration, the logs have every column that a session can fill.
std::unique_ptr<Exporter> make_legacy_writer(LegacySink sink, bool is_csv,
                                             std::optional<readers::LegacyConfig> config);

}  // namespace kernwire::cli
