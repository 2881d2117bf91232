#include "server/pool/identity.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "common/os/ids.h"
#include "server/api/certificates.h"

namespace kernwire::server {
namespace {

constexpr const char* kMarker = "kernwire-store";
constexpr std::array kAuthorityFiles = {"ca.key", "ca.pem"};

std::optional<std::string> setting(SqlDatabase& db, const std::string& name) {
  return first_of(
      db.select(SqlDatabase::Row::first_text, "SELECT value FROM settings WHERE name = ?", name));
}

// Some consoles make an object for each folder.
bool is_empty(Bucket& bucket) {
  bool found = false;
  bucket.list([&](const std::vector<std::string>& keys) {
    found = std::ranges::any_of(
        keys, [](const std::string& key) { return key != kMarker && !key.ends_with('/'); });
    return !found;
  });
  return !found;
}

void pair(SqlDatabase& db, Bucket& bucket) {
  db.insert("settings", {{std::string("id"), new_source_id()}}, "ON CONFLICT DO NOTHING");
  const std::string id = setting(db, "id").value_or("");
  const auto paired_with = setting(db, "store");
  const auto marker = bucket.get(kMarker);
  const auto refuse = [&](const std::string& fault) {
    throw Error(ErrorCode::kPrecondition, bucket.url() + " " + fault);
  };
  if (marker && trim(*marker) != id) {
    refuse(
        "belongs to another catalogue. Name that catalogue with --catalogue, or give --store a "
        "prefix that is not in use.");
  }
  if (!marker && paired_with) {
    refuse(
        fmt::format("is not this catalogue's store, which was at {}. Correct --store, or copy "
                    "every object from there, with {}.",
                    *paired_with, kMarker));
  }
  if (!marker && !is_empty(bucket)) refuse("is not empty. Give --store a prefix of its own.");
  if (!marker) bucket.put(kMarker, id + "\n");
  db.insert("settings", {{std::string("store"), bucket.url()}},
            "ON CONFLICT (name) DO UPDATE SET value = excluded.value");
}

}  // namespace

void pair_catalogue_with_bucket(SqlDatabase& db, Bucket& bucket) {
  try {
    pair(db, bucket);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kUnavailable) throw;
    throw Error(error.code(),
                "the collector was not started. Check --store, the S3 endpoint, region and keys, "
                "and that the bucket exists.");
  }
}

void try_bucket(Bucket& bucket, int64_t quiet_ns) {
  const auto marker = bucket.get(kMarker);
  if (marker && !bucket.trouble().empty() && !bucket.has_write_failed_within(quiet_ns))
    bucket.put(kMarker, *marker);
}

bool has_authority(SqlDatabase& db) {
  return setting(db, kAuthorityFiles.back()).has_value();
}

void share_authority(SqlDatabase& db, const fs::path& folder) {
  db.transaction("authority", [&] {
    if (has_authority(db)) return;
    load_tls_identity(folder);
    for (const std::string name : kAuthorityFiles)
      db.insert("settings", {{name, read_file(folder / name).value_or("")}});
  });
  make_directories(folder);
  for (const char* name : kAuthorityFiles)
    write_file_atomically(folder / name, setting(db, name).value_or(""));
}

}  // namespace kernwire::server
