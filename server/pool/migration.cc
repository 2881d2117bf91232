#include "server/pool/migration.h"

#include "common/units.h"
#include "server/parallel.h"
#include "server/pool/catalogue_copy.h"
#include "server/pool/identity.h"
#include "server/pool/postgres.h"
#include "server/store/embedded_store.h"
#include "server/store/sealer.h"

namespace kernwire::server {
namespace {

constexpr const char* kMovedMark = "moved";
constexpr size_t kUploadsAtOnce = 8;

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

// A damaged file goes up as it is, and its session keeps the note about it.
int64_t upload_segments(Store& store, Bucket& bucket) {
  const std::vector<SegmentFile> files = store.catalogue().segment_files({});
  std::atomic<int64_t> total = 0;
  in_parallel(files.size(), kUploadsAtOnce, [&](size_t i) {
    if (!store.open_intact(files[i])) log_line(store.describe_damage(files[i].key));
    const fs::path path = store.segments().open(files[i].key).path;
    if (!fs::exists(path)) return;
    std::string bytes;
    read_in_pieces(path, UINT64_MAX, [&](std::string_view piece) { bytes += piece; });
    bucket.put(files[i].key, bytes);
    total += std::ssize(bytes);
  });
  return total;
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
  const int64_t bytes = upload_segments(store, bucket);
  db.transaction("authority", [&] {
    require_unused(db);
    copy_catalogue(store.database(), db);
    db.script(
        "SELECT setval(pg_get_serial_sequence('sources', 'key'), max(key)) FROM sources;"
        "SELECT setval(pg_get_serial_sequence('audit', 'position'), max(position)) FROM audit");
    share_authority(db, data / "tls");
  });
  write_file_atomically(data / kMovedMark, bucket.url() + "\n");
  log_line(fmt::format(
      "moved {} ({}) to {}. Now start the collector without --migrate. Once all is well, "
      "catalogue.sqlite and segments/ in {} can be deleted.",
      counted(std::ssize(store.catalogue().session_ids({})), "session"), format_size(bytes),
      bucket.url(), data.native()));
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
