#include <fmt/format.h>
#include <malloc.h>

#include "common/records/batch_codec.h"
#include "common/records/record_log.h"
#include "server/engine/held_records.h"
#include "server/engine/jobs.h"
#include "server/engine/kernel_kinds.h"
#include "server/engine/loader.h"
#include "server/engine/segment_file.h"
#include "server/engine/timeline/indexer.h"

namespace kernwire::engine {
namespace {

// One thread, to leave the other cores to the programs being profiled.
struct SealingDatabase {
  SealingDatabase() {
    // The next job needs the same memory, and to get it from the kernel again costs a sixth more.
    mallopt(M_MMAP_THRESHOLD, 32 << 20);
    mallopt(M_TRIM_THRESHOLD, 128 << 20);
    define_kernel_kinds(database);
  }

  Database database{kSegmentMemoryBytes};
  HeldRecords records{database};
};

}  // namespace

internal::SealOutcome seal(const internal::SealJob& job) {
  const fs::path directory = job.directory();
  // It serves later jobs too, and the process ends without closing it.
  static SealingDatabase& kept = *new SealingDatabase;
  Database& database = kept.database;
  HeldRecords& records = kept.records;
  database.execute("DROP SCHEMA IF EXISTS journal CASCADE");
  // Ids begin with the segment's, so they are unique in the store.
  Loader loader(database, job.segment() << 32, records.taker());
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
  const std::vector<std::string> filled = loader.finish();
  records.sort();
  records.replace_journal_tables();
  for (const std::string& name : filled) {
    write_ordered_table(database, stored_table(name), "FROM journal." + name,
                        directory / (name + ".parquet"));
  }
  if (job.with_index()) write_timeline_index(database, directory);
  records.clear();
  return outcome;
}

}  // namespace kernwire::engine
