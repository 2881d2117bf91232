#include "server/pool/migration.h"

#include <span>

#include "common/os/checksum.h"
#include "common/values/units.h"
#include "server/base/parallel.h"
#include "server/pool/catalogue_copy.h"
#include "server/pool/identity.h"
#include "server/pool/postgres.h"
#include "server/query/engine.h"
#include "server/sealing/sealer.h"
#include "server/store/embedded_store.h"

namespace kernwire::server {
namespace {

constexpr const char* kMovedMark = "moved";
constexpr size_t kUploadsAtOnce = 8;
constexpr size_t kRecodedAtOnce = 200;
constexpr int64_t kRecodingPatience = 3600 * kSecond;

void require_unused(SqlDatabase& db) {
  if (!has_authority(db)) return;
  throw Error(ErrorCode::kPrecondition,
              "nothing was moved: a pool is using that catalogue already, and stores can't be "
              "merged. Give a new database and prefix, or `kernwire export` each session as a "
              "recording and import it there.");
}

void seal_everything(Store& store) {
  const Sealer sealer(store, 0);
  const auto is_sealed = [](const auto& entry) { return entry.second->files().empty(); };
  while (!std::ranges::all_of(store.journals(), is_sealed)) {
    if (sealer.failures() > 0) {
      throw Error(ErrorCode::kPrecondition,
                  "nothing was moved, since a journal could not be sealed. Mend that, or remove "
                  "its session, and run this again.");
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
  }
}

// A damaged file goes up as it is, and its session keeps the note about it. Returns the files with
// doubles, which it leaves out: earlier releases wrote those in a way that Trino can't read.
std::vector<SegmentFile> upload_most_files(Store& store, Bucket& bucket) {
  const std::vector<SegmentFile> files = store.catalogue().segment_files({});
  std::mutex mutex;
  std::vector<SegmentFile> with_doubles;
  in_parallel(files.size(), kUploadsAtOnce, [&](size_t i) {
    const SegmentFile& file = files[i];
    const fs::path path = store.segments().open(file.key).path;
    if (!store.open_intact(file)) {
      log_line(store.segments().describe_damage(file.key));
    } else if (file.table == "counters" || file.table == "samples") {
      const std::lock_guard lock(mutex);
      return with_doubles.push_back(file);
    }
    if (fs::exists(path)) bucket.put_file(file.key, path);
  });
  return with_doubles;
}

// Sets their new sizes and checksums.
void upload_recoded(Store& store, Bucket& bucket, std::span<SegmentFile> files) {
  const fs::path folder = store.scratch_directory() / "recoded";
  const std::shared_ptr<void> tidy(nullptr, [&](void*) { remove_quietly(folder); });
  make_directories(folder);
  internal::EngineJob job;
  job.mutable_recode()->set_directory(folder);
  for (const SegmentFile& file : files) {
    internal::TableFile& entry = *job.mutable_recode()->add_files();
    entry.set_table(file.table);
    entry.set_path(store.segments().open(file.key).path);
  }
  run_engine(EngineProcess(), job, kRecodingPatience, [] { return false; }, {});
  in_parallel(files.size(), kUploadsAtOnce, [&](size_t i) {
    const fs::path path = folder / std::to_string(i);
    files[i].bytes = fs::file_size(path);
    files[i].checksum = crc_of_file(path);
    bucket.put_file(files[i].key, path);
  });
}

}  // namespace

void move_store_to_pool(const fs::path& data, const PoolOptions& options) {
  if (!fs::exists(data / "catalogue.sqlite")) {
    throw Error(ErrorCode::kPrecondition,
                data.string() + " holds no store. Give --data the folder with catalogue.sqlite.");
  }
  Bucket bucket(options.bucket);
  EmbeddedStore store(data);
  Postgres db(options.catalogue);
  require_unused(db);
  pair_catalogue_with_bucket(db, bucket);
  seal_everything(store);
  std::vector<SegmentFile> recoded = upload_most_files(store, bucket);
  for (size_t at = 0; at < recoded.size(); at += kRecodedAtOnce) {
    upload_recoded(store, bucket,
                   std::span(recoded).subspan(at, std::min(kRecodedAtOnce, recoded.size() - at)));
  }
  const CatalogueCopy copy(store.database());
  db.transaction("authority", [&] {
    require_unused(db);
    copy.write_to(db);
    for (const SegmentFile& file : recoded) {
      db.run("UPDATE segment_files SET bytes = ?, checksum = ? WHERE key = ?", file.bytes,
             file.checksum, file.key);
    }
    db.script(
        "SELECT setval(pg_get_serial_sequence('sources', 'key'), max(key)) FROM sources;"
        "SELECT setval(pg_get_serial_sequence('audit', 'position'), max(position)) FROM audit");
    share_authority(db, data / "tls");
  });
  write_file_atomically(data / kMovedMark, bucket.url() + "\n");
  log_line(
      fmt::format("moved {} to {}. Now start the collector without --migrate. Once all is well, "
                  "catalogue.sqlite and segments/ in {} can be deleted.",
                  counted(std::ssize(store.catalogue().session_ids({})), "session"), bucket.url(),
                  data.native()));
}

void require_store_moved(const fs::path& data) {
  if (!fs::exists(data / "catalogue.sqlite") || fs::exists(data / kMovedMark)) return;
  throw Error(ErrorCode::kPrecondition,
              data.string() +
                  " holds an embedded store, whose sessions and tokens the pool would not have. "
                  "Run this once with --migrate to move them, or give --data another folder.");
}

void forget_move(const fs::path& data) {
  remove_quietly(data / kMovedMark);
}

}  // namespace kernwire::server
