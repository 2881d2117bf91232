#include "server/web/importer.h"

#include <fcntl.h>
#include <fmt/format.h>

#include "common/launch/run_spec.h"
#include "common/os/ids.h"
#include "common/text/text.h"
#include "common/values/units.h"
#include "server/web/file_reader.h"
#include "server/web/json.h"

namespace kernwire::web {
namespace {

constexpr int kConcurrentImports = 4;
constexpr int kMaxFiles = 4096;
constexpr uint64_t kMaxBytes = uint64_t{8} << 30;
constexpr size_t kMaxManifestBytes = 2 << 20;
constexpr size_t kPieceBytes = 256 << 10;

class Body {
 public:
  explicit Body(const http::Request& request) : request_(request) {}

  std::string line(size_t limit) {
    size_t end = 0;
    while ((end = held_.find('\n')) == std::string::npos) {
      if (held_.size() > limit || !read_more())
        throw Error(ErrorCode::kInvalid, "an import must begin with a line that lists its files.");
    }
    std::string line = held_.substr(0, end);
    held_.erase(0, end + 1);
    return line;
  }

  void save(uint64_t bytes, const fs::path& path) {
    const UniqueFd file = open_file(path, O_WRONLY | O_CREAT | O_EXCL);
    while (bytes > 0) {
      if (!has_more())
        throw Error(ErrorCode::kInvalid,
                    "the upload is shorter than the file sizes in its first line.");
      const size_t size = std::min<uint64_t>(bytes, held_.size());
      write_all(file.get(), {held_.data(), size}, "the collector's copy of the file");
      held_.erase(0, size);
      bytes -= size;
    }
  }

  bool has_more() { return !held_.empty() || read_more(); }

 private:
  bool read_more() {
    const size_t got = request_.read(piece_);
    held_.append(piece_.data(), got);
    return got > 0;
  }

  const http::Request& request_;
  std::string piece_ = std::string(kPieceBytes, '\0');
  std::string held_;
};

bool is_entry_name(std::string_view name) {
  return !name.empty() && name != "." && name != ".." && name.size() <= NAME_MAX &&
         name.find_first_of(std::string_view("/\0", 2)) == std::string::npos;
}

// NAME, or FOLDER/NAME.
bool is_file_name(std::string_view name) {
  const size_t slash = name.find('/');
  return is_entry_name(name.substr(0, slash)) &&
         (slash == std::string::npos || is_entry_name(name.substr(slash + 1)));
}

void check(const v1::ImportManifest& manifest, const fs::path& folder) {
  if (manifest.files().empty() || manifest.files_size() > kMaxFiles)
    throw Error(ErrorCode::kInvalid,
                fmt::format("an import must have from 1 to {} files.", kMaxFiles));
  check_label("the session's name", manifest.name());
  uint64_t total = 0;
  for (const v1::ImportManifest::File& file : manifest.files()) {
    const std::string& name = file.name();
    if (!is_file_name(name)) {
      throw Error(ErrorCode::kInvalid,
                  fmt::format("'{}' is not a valid file name. Give it as NAME or as FOLDER/NAME.",
                              printable(name.substr(0, NAME_MAX))));
    }
    total += std::min(file.bytes(), kMaxBytes + 1);
  }
  if (total > kMaxBytes) {
    throw Error(ErrorCode::kInvalid, "the page takes at most " + format_size(kMaxBytes) +
                                         " at once. Use `kernwire import`, which has no limit.");
  }
  // At most half of the free space, so that the journals of running programs never run out of room.
  if (total > fs::space(folder).available / 2) {
    throw Error(ErrorCode::kExhausted,
                "the collector's disk has no room for a copy of these files. Use `kernwire "
                "import`, which needs no copy.");
  }
}

}  // namespace

v1::Imported Importer::import(const server::Call& call, const http::Request& request) {
  const fs::path folder = store_.scratch_directory() / ("import-" + new_source_id());
  const std::shared_ptr<void> tidy(nullptr, [&](void*) {
    remove_quietly(folder);
    --running_;
  });
  if (++running_ > kConcurrentImports)
    throw Error(ErrorCode::kExhausted, "the collector is busy with other imports. Try again.");
  Body body(request);
  v1::ImportManifest manifest;
  parse_json(body.line(kMaxManifestBytes), manifest);
  make_directories(folder);
  check(manifest, folder);

  // The copies are named by number, since ranks' files may share a name.
  for (int i = 0; i < manifest.files_size(); ++i)
    body.save(manifest.files(i).bytes(), folder / std::to_string(i));
  if (body.has_more())
    throw Error(ErrorCode::kInvalid, "the upload is longer than the file sizes in its first line.");
  return FileReader(collector_, call, manifest, folder).import();
}

}  // namespace kernwire::web
