#pragma once

#include "kernwire/internal/engine.pb.h"
#include "server/query/engine_process.h"
#include "server/store/new_segment.h"

namespace kernwire::server {

// One journal file on its way to being a segment. Unless it is published, it leaves nothing behind.
class DraftSegment {
 public:
  // `clock` is from Store::settle_clock(). The source's sealed_sequence is the batch before the
  // file's first. Throws Error.
  DraftSegment(Store& store, const Snapshot& clock, SourceRecord source, Journal::File file);

  // Has the engine write its files. It keeps a failure for publish() to throw, and returns false.
  bool write(const EngineProcess& engine, const std::function<bool()>& abandoned);
  // The file must by now be the journal's oldest. False if another collector was first.
  bool publish(Journal& journal);

 private:
  Store& store_;
  const SourceRecord source_;
  const Journal::File file_;
  NewSegment made_;
  internal::EngineJob job_;
  internal::SealOutcome outcome_;
  std::optional<Error> failure_;
};

}  // namespace kernwire::server
