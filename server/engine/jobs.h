#pragma once

#include <functional>

#include "kernwire/internal/engine.pb.h"

namespace kernwire::engine {

// Each job throws Error, and takes over the process. Only a sealing without an index can be
// followed by another in the same process.
internal::SealOutcome seal(const internal::SealJob& job);
void merge(const internal::MergeJob& job);
void recode(const internal::RecodeJob& job);
void query(const internal::QueryJob& job, const std::function<void(internal::EngineReply&)>& reply);
using ExportSink = std::function<void(v1::ExportPart&)>;
void export_session(const internal::ExportJob& job, const ExportSink& emit);

}  // namespace kernwire::engine
