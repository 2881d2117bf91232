// The collector's side of a session's kept summaries. engine/derive/ makes and reads them.
#pragma once

#include "kernwire/internal/engine.pb.h"
#include "server/store/store.h"

namespace kernwire::server {

// False if it could not be written, which must not stop a report. Throws Error for one that is not
// of these sessions.
bool keep_summary(const Store& store, const Snapshot& snapshot,
                  const internal::SummaryToKeep& summary);

// Removes the summaries of segments and times that retention or compaction has deleted from the
// session.
void remove_outdated_summaries(const Store& store, const Snapshot& snapshot);

}  // namespace kernwire::server
