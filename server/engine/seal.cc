#include <fmt/format.h>

#include <algorithm>

#include "common/batch_codec.h"
#include "common/record_log.h"
#include "server/engine/jobs.h"
#include "server/engine/loader.h"
#include "server/engine/timeline/indexer.h"

namespace kernwire::engine {
namespace {

constexpr uint64_t kSealMemoryBytes = uint64_t{2} << 30;

}  // namespace

void seal(const internal::SealJob& job) {
  const fs::path directory = job.directory();
  // One thread, to leave the other cores to the programs being profiled.
  Database database(kSealMemoryBytes);
  // Ids begin with the segment's, so they are unique in the store.
  Loader loader(database, job.segment() << 32);
  std::optional<RecordLogWriter> output;
  loader.load(job.source(), [&](uint64_t sequence, v1::Batch& batch) {
    if (batch.output().empty()) return;
    if (!output) output.emplace(directory / "output.kernwire", v1::SourceHeader());
    v1::Batch only_output;
    only_output.mutable_output()->Swap(batch.mutable_output());
    output->append(encode_batch(only_output, sequence));
  });
  for (const std::string& name : loader.finish()) {
    const std::string& order = std::ranges::find(stored_tables(), name, &StoredTable::name)->order;
    database.execute(fmt::format(
        "COPY (FROM journal.{}{}) TO {} (FORMAT parquet, PARQUET_VERSION v2, COMPRESSION zstd, "
        "WRITE_BLOOM_FILTER false)",
        name, order.empty() ? "" : " ORDER BY " + order,
        sql_text((directory / (name + ".parquet")).native())));
  }
  write_timeline_index(database, directory);
}

}  // namespace kernwire::engine
