#include "server/web/importer.h"

#include <absl/strings/escaping.h>
#include <absl/strings/str_replace.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/wait.h>

#include <csignal>
#include <thread>

#include "common/ids.h"
#include "common/spawn.h"
#include "common/text.h"
#include "common/token.h"
#include "common/units.h"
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
      if (!has_more()) throw Error(ErrorCode::kInvalid, "the files are shorter than was said.");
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

void check(const v1::ImportManifest& manifest, const fs::path& folder) {
  if (manifest.files().empty() || manifest.files_size() > kMaxFiles)
    throw Error(ErrorCode::kInvalid, fmt::format("an import has from 1 to {} files.", kMaxFiles));
  if (manifest.name().find('\0') != std::string::npos || manifest.name().size() > 4096)
    throw Error(ErrorCode::kInvalid, "that is no name for a session. Use a short line of text.");
  uint64_t total = 0;
  for (const v1::ImportManifest::File& file : manifest.files()) {
    const std::string& name = file.name();
    if (name.empty() || name == "." || name == ".." || name.size() > NAME_MAX ||
        name.find_first_of(std::string("/\0", 2)) != std::string::npos) {
      throw Error(ErrorCode::kInvalid, fmt::format("'{}' is no file's name. Give it without its "
                                                   "folder.",
                                                   printable(name.substr(0, NAME_MAX))));
    }
    total += std::min(file.bytes(), kMaxBytes + 1);
  }
  if (total > kMaxBytes) {
    throw Error(ErrorCode::kInvalid, "the page takes at most " + format_size(kMaxBytes) +
                                         " at once. Use `kernwire import`, which has no limit.");
  }
  // Half, so that the journals of running programs never want for room.
  if (total > fs::space(folder).available / 2) {
    throw Error(ErrorCode::kExhausted,
                "the collector's disk has no room for a copy of these files. Use `kernwire "
                "import`, which needs none.");
  }
}

}  // namespace

void Importer::set_endpoint(OwnEndpoint endpoint) {
  const std::lock_guard lock(mutex_);
  endpoint_ = std::move(endpoint);
}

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

  std::vector<std::string> arguments = {installed_file("bin/kernwire"), "import"};
  if (!manifest.name().empty()) arguments.push_back("--name=" + manifest.name());
  if (manifest.is_private()) arguments.emplace_back("--private");
  for (int i = 0; i < manifest.files_size(); ++i) {
    // A folder each, since ranks' files may share a name.
    const fs::path path = folder / std::to_string(i) / manifest.files(i).name();
    fs::create_directory(path.parent_path());
    body.save(manifest.files(i).bytes(), path);
    arguments.push_back("./" + path.lexically_relative(folder).string());
  }
  if (body.has_more()) throw Error(ErrorCode::kInvalid, "the files are longer than was said.");
  return run_cli(call, folder, arguments);
}

v1::Imported Importer::run_cli(const server::Call& call, const fs::path& folder,
                               const std::vector<std::string>& arguments) {
  // It reads strangers' files, and needs none of a pool's secrets.
  std::vector<std::string> inherited = Environment::current().entries();
  std::erase_if(inherited, [](const std::string& entry) {
    return entry.starts_with("AWS_") || entry.starts_with("PG");
  });
  Environment environment(inherited);
  environment.set("KERNWIRE_HOME", folder.native());
  if (call.caller.token_id.empty()) {
    environment.set("KERNWIRE_SERVER", "local");
    fs::create_directory_symlink(store_.directory(), folder / "store");
  } else {
    const std::lock_guard lock(mutex_);
    if (endpoint_.address.empty())
      throw Error(ErrorCode::kUnavailable, "the collector is still starting. Try again.");
    environment.set("KERNWIRE_SERVER", endpoint_.address);
    environment.set("TMPDIR", folder.native());
    const std::string secret = call.authorization.substr(call.authorization.find(' ') + 1);
    environment.set("KERNWIRE_TOKEN",
                    Token{absl::HexStringToBytes(secret), endpoint_.authority_der}.text());
  }
  const UniqueFd null = open_file("/dev/null", O_RDONLY);
  const UniqueFd out = open_file(folder / "out", O_WRONLY | O_CREAT);
  const UniqueFd err = open_file(folder / "err", O_WRONLY | O_CREAT);
  const pid_t pid = spawn({.argv = arguments,
                           .environment = environment,
                           .cwd = folder,
                           .stdio = {null.get(), out.get(), err.get()},
                           .close_other_fds = true,
                           .new_session = true});
  int status = 0;
  while (waitpid(pid, &status, WNOHANG) == 0) {
    if (call.abandoned()) kill(-pid, SIGKILL);
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }

  std::vector<std::pair<std::string, std::string>> unwanted = {{"kernwire: ", ""}};
  for (size_t i = 0; i < arguments.size(); ++i) unwanted.emplace_back(fmt::format("./{}/", i), "");
  const std::string messages =
      valid_utf8(trim(absl::StrReplaceAll(read_file(folder / "err").value_or(""), unwanted)));
  if (status != 0) {
    throw Error(ErrorCode::kInvalid,
                messages.empty() ? "the import stopped, perhaps for want of memory." : messages);
  }
  v1::Imported imported;
  imported.set_messages(messages);
  for (const std::string& id : split(read_file(folder / "out").value_or(""), '\n'))
    imported.add_sessions(id);
  return imported;
}

}  // namespace kernwire::web
