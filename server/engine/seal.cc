#include <fmt/format.h>

#include "common/records/batch_codec.h"
#include "common/records/record_log.h"
#include "server/engine/jobs.h"
#include "server/engine/loader.h"
#include "server/engine/segment_file.h"
#include "server/engine/timeline/indexer.h"

namespace kernwire::engine {

internal::SealOutcome seal(const internal::SealJob& job) {
  const fs::path directory = job.directory();
  // One thread, to leave the other cores to the programs being profiled. It serves later jobs too,
  // and the process ends without closing it.
  static Database& database = *new Database(kSegmentMemoryBytes);
  database.execute("DROP SCHEMA IF EXISTS journal CASCADE");
  // Ids begin with the segment's, so they are unique in the store.
  Loader loader(database, job.segment() << 32);
  internal::SealOutcome outcome;
  std::optional<RecordLogWriter> output;
  outcome.set_batches(loader.load(job.source(), [&](uint64_t sequence, v1::Batch& batch) {
    outcome.set_kernels(outcome.kernels() + batch.kernels().gpu().start_delta_size());
    if (batch.output().empty()) return;
    if (!output) output.emplace(directory / kOutputFile, v1::SourceHeader());
    v1::Batch only_output;
    only_output.mutable_output()->Swap(batch.mutable_output());
    output->append(encode_batch(only_output, sequence));
  }));
  for (const std::string& name : loader.finish()) {
    write_table(database, stored_table(name), "FROM journal." + name,
                directory / (name + ".parquet"));
  }
  if (job.with_index()) write_timeline_index(database, directory);
  return outcome;
}

}  // namespace kernwire::engine
