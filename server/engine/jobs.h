#pragma once

#include <functional>

#include "kernwire/internal/engine.pb.h"

namespace kernwire::engine {

// Each throws Error, and takes over the process. Only sealing without an index can be done again.
internal::SealOutcome seal(const internal::SealJob& job);
void merge(const internal::MergeJob& job);
void recode(const internal::RecodeJob& job);
void query(const internal::QueryJob& job, const std::function<void(internal::EngineReply&)>& reply);
using ExportSink = std::function<void(v1::ExportPart&)>;
void export_session(const internal::ExportJob& job, const ExportSink& emit);

}  // namespace kernwire::engine
