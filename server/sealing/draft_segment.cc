#include "server/sealing/draft_segment.h"

#include "server/query/engine.h"
#include "server/store/index_file.h"

namespace kernwire::server {
namespace {

constexpr int64_t kPatience = 600 * kSecond;

}  // namespace

DraftSegment::DraftSegment(Store& store, const Snapshot& clock, SourceRecord source,
                           Journal::File file)
    : store_(store),
      source_(std::move(source)),
      file_(std::move(file)),
      made_(store, file_.last_sequence) {
  const SessionRecord& session = clock.sessions.front();
  if (file_.until != 0) {
    const ClockTrack& track = clock.alignments.at(session.id).track(source_);
    made_.segment().until_ns = file_.until + correction_at(track, file_.until) - session.origin_ns;
  }
  internal::SealJob& job = *job_.mutable_seal();
  *job.mutable_source() = source_data(clock, session, source_, {file_});
  job.set_segment(made_.segment().id);
  job.set_directory(made_.folder());
  // In a pool, whichever collector is asked for the timeline makes its own.
  job.set_with_index(!store.has_peers());
}

bool DraftSegment::write(const EngineProcess& engine, const std::function<bool()>& abandoned) {
  try {
    run_engine(engine, job_, kPatience, abandoned,
               [this](const internal::EngineReply& reply) { outcome_ = reply.sealed(); });
  } catch (const Error& error) {
    failure_ = error;
  }
  return !failure_;
}

bool DraftSegment::publish(Journal& journal) {
  SealingSteps& steps = store_.sealing();
  if (failure_) {
    steps.distrust(journal, failure_->what());
    throw Error(*failure_);
  }
  if (outcome_.batches() != file_.batches) steps.distrust(journal, "the disk has damaged it.");
  Segment& segment = made_.segment();
  segment.kernels = outcome_.kernels();
  timeline::keep_new_index(made_.folder(), store_.directory(), segment.id);
  made_.put_files(source_);
  if (!steps.publish_segment(source_, journal, file_, segment)) return false;
  made_.keep();
  return true;
}

}  // namespace kernwire::server
