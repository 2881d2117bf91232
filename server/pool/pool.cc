#include "server/pool/pool.h"

#include "server/pool/pooled_env.h"
#include "server/pool/pooled_fleet.h"
#include "server/pool/pooled_live_sources.h"
#include "server/pool/trino.h"
#include "server/store/index_file.h"

namespace kernwire::server {

Pool::Pool(const fs::path& data, const PoolOptions& options)
    : derived_cache_bytes_(options.derived_cache_bytes()), store_(data / "pool", options) {
  remove_env_from_pool(store_.database());
  remove_env_from_moved_store(data);
  // What is there may be an earlier pool's.
  remove_quietly(store_.directory() / "tls");
  share_authority(store_.database(), store_.directory() / "tls");
  parts_.fleet = std::make_shared<PooledFleet>(store_.database(), store_.membership());
  parts_.live = std::make_shared<PooledLiveSources>(store_.database(), store_.membership());
  if (!options.trino.url.empty())
    parts_.trino = std::make_shared<Trino>(options.trino, store_, *parts_.live, options.grace_ns);
  caretaker_.emplace(store_, options.grace_ns);
}

// Other collectors remove sessions without telling us, so indexes go by age, as summaries do too.
void Pool::trim_derived_caches() {
  std::vector<fs::path> files = list_directory(timeline::index_folder(store_.directory()));
  for (const fs::path& folder : list_directory(store_.summary_folder(""))) {
    if (!store_.catalogue().find_session(folder.filename())) remove_quietly(folder);
    std::ranges::move(list_directory(folder), std::back_inserter(files));
  }
  std::multimap<fs::file_time_type, fs::path, std::greater<>> newest_first;
  std::error_code gone;
  for (const fs::path& file : files) newest_first.emplace(fs::last_write_time(file, gone), file);
  int64_t bytes = 0;
  for (const auto& [time, file] : newest_first) {
    const auto size = static_cast<int64_t>(fs::file_size(file, gone));
    if (gone) continue;
    bytes += size;
    if (bytes > derived_cache_bytes_) remove_quietly(file);
  }
}

}  // namespace kernwire::server
