// The engine sorts only in memory, so a large result is sorted one slice of time after another.
#pragma once

#include "server/engine/export/selection.h"

namespace kernwire::engine {

struct Slice {
  std::string times;  // a condition on start_ns
  // A condition on correlation, true for each of the slice's rows that has one.
  std::string correlations;
};

// `rows` is SQL for a table with start_ns and correlation. The slices are in order, and rows with
// no start come last, by correlation.
void for_each_slice(Selection& selection, const std::string& rows,
                    const std::function<void(const Slice&)>& visit);

// Focuses on each chosen process in turn, by rank, and sends its number as the table `process`.
void for_each_process(Selection& selection, const ExportSink& emit,
                      const std::function<void(int64_t process)>& visit);

}  // namespace kernwire::engine
