#pragma once

#include <functional>

#include "kernwire/internal/engine.pb.h"

namespace kernwire::engine {

// Each takes over the process, and throws Error.
void seal(const internal::SealJob& job);
void query(const internal::QueryJob& job, const std::function<void(v1::TablePart&)>& emit);
using ExportSink = std::function<void(v1::ExportPart&)>;
void export_session(const internal::ExportJob& job, const ExportSink& emit);

}  // namespace kernwire::engine
