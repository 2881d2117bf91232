#include "server/store/backup.h"

#include <fcntl.h>

#include "common/crypto/sha256.h"
#include "common/os/error.h"
#include "common/os/ids.h"
#include "common/os/log.h"
#include "common/text/text.h"
#include "server/store/sqlite.h"
#include "server/store/store_lock.h"
#include "server/store/stored_env.h"

namespace kernwire::server {
namespace {

constexpr const char* kList = "SHA256SUMS";
constexpr const char* kCatalogue = "catalogue.sqlite";
constexpr size_t kDigestDigits = 64;

[[noreturn]] void refuse(const fs::path& backup, const std::string& fault) {
  throw Error(ErrorCode::kInvalid, "nothing was restored: " + backup.string() + " " + fault);
}

// Returns the digest of what it copied.
std::string copy_durably(const fs::path& from, const fs::path& to) {
  make_directories(to.parent_path());
  const UniqueFd copy = open_file(to, O_WRONLY | O_CREAT | O_TRUNC);
  Sha256 hash;
  read_in_pieces(from, UINT64_MAX, [&](std::string_view piece) {
    hash.add(piece);
    write_all(copy.get(), piece, to.native());
  });
  sync_path(to);
  sync_path(to.parent_path());
  return hex(hash.finish());
}

void copy_listed_files(const fs::path& backup, const fs::path& staging) {
  const auto list = read_file(backup / kList);
  if (!list) refuse(backup, "has no SHA256SUMS. Give a folder that `kernwire backup` made.");
  for (const std::string& line : split(*list, '\n')) {
    const fs::path name = trim(std::string_view(line).substr(std::min(line.size(), kDigestDigits)));
    if (trim(line).empty()) continue;
    if (!stays_within_folder(name)) refuse(backup, "has a damaged SHA256SUMS. Copy it again.");
    if (!fs::is_regular_file(backup / name))
      refuse(backup, "lacks " + name.string() + ". Copy it again.");
    if (!line.starts_with(copy_durably(backup / name, staging / name)))
      refuse(backup, "has a damaged " + name.string() + ". Copy it again, or use another backup.");
  }
  // The catalogue is listed last, so a list that was cut short fails here.
  if (!fs::exists(staging / kCatalogue)) refuse(backup, "has a damaged SHA256SUMS. Copy it again.");
}

}  // namespace

void send_backup(Store& store, const std::function<void(const v1::FilePart&)>& emit) {
  make_directories(store.scratch_directory());
  const fs::path catalogue = store.scratch_directory() / ("backup-" + new_source_id());
  const std::shared_ptr<void> tidy(nullptr, [&](void*) { remove_quietly(catalogue); });
  const Upkeep::FileList files = store.upkeep().freeze(catalogue);

  std::string list;
  v1::FilePart part;
  const auto send = [&](const fs::path& path, const std::string& name, uint64_t bytes) {
    if (!fs::exists(path)) return log_line("the backup lacks " + name + ", which is missing");
    Sha256 hash;
    part.set_path(name);
    read_in_pieces(path, bytes, [&](std::string_view piece) {
      hash.add(piece);
      part.set_data(piece.data(), piece.size());
      emit(part);
    });
    list += hex(hash.finish()) + "  " + name + "\n";
  };
  for (const SegmentFile& file : files.segment_files)
    send(store.segments().open(file.key).path, "segments/" + file.key, UINT64_MAX);
  for (const Journal::File& file : files.journals)
    send(file.path, file.path.lexically_relative(store.directory()), file.bytes);
  for (const fs::path& path : list_directory(store.directory() / "tls"))
    send(path, path.lexically_relative(store.directory()), UINT64_MAX);
  send(catalogue, kCatalogue, UINT64_MAX);

  constexpr size_t kPartBytes = 1 << 20;
  part.set_path(kList);
  for (size_t at = 0; at < list.size(); at += kPartBytes) {
    part.set_data(list.substr(at, kPartBytes));
    emit(part);
  }
}

void restore_backup(const fs::path& backup, const fs::path& directory) {
  const StoreLock lock(directory);
  for (const char* part : {kCatalogue, "segments", "journal", "tls"}) {
    if (fs::exists(directory / part))
      refuse(directory, "holds a store already. Give --data an empty folder.");
  }
  const fs::path staging = directory / "scratch";
  remove_quietly(staging);
  const std::shared_ptr<void> tidy(nullptr, [&](void*) { remove_quietly(staging); });
  copy_listed_files(backup, staging);
  remove_env_from_store(*open_sqlite(staging / kCatalogue), staging);
  // The catalogue moves last. A collector refuses a folder that has records and no catalogue, so it
  // never starts on a partial restore.
  for (const char* part : {"segments", "journal", "tls", "catalogue.sqlite-wal", kCatalogue}) {
    if (fs::exists(staging / part)) fs::rename(staging / part, directory / part);
    sync_path(directory);
  }
}

}  // namespace kernwire::server
