#include "cli/import/file_list.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <openssl/evp.h>

#include <charconv>
#include <set>

#include "cli/formats/formats.h"
#include "cli/print/progress_bar.h"
#include "cli/print/terminal.h"
#include "common/error.h"
#include "common/units.h"

namespace kernwire::cli {
namespace {

// An unpacked copy or an export beside its original would count everything twice.
bool has_readier_twin(fs::path file) {
  const std::string extension = file.extension();
  if (extension == ".gz" || extension == ".zst")
    return fs::is_regular_file(file.replace_extension());
  if (extension == ".nsys-rep" || extension == ".qdrep")
    return fs::is_regular_file(file.replace_extension(".sqlite"));
  return false;
}

std::vector<fs::path> profiles_in(const fs::path& folder) {
  open_file(folder, O_RDONLY);  // for the cause, if it can't be read
  std::vector<fs::path> profiles;
  std::vector<std::string> others;
  for (const fs::path& path : list_directory(folder)) {
    std::error_code unreadable;
    if (path.filename().native().starts_with('.') || !fs::is_regular_file(path, unreadable))
      continue;
    Input input(path);
    if (!has_readier_twin(path) && (is_recording(input) || find_format(input) != nullptr)) {
      profiles.push_back(path);
    } else {
      others.push_back(path.filename());
    }
  }
  if (profiles.empty()) {
    throw Error(ErrorCode::kInvalid,
                fmt::format("the folder {} holds no profile in a format that Kernwire knows. Name "
                            "the files, or the folder that they are directly in.",
                            folder.native()));
  }
  if (const int64_t count = std::ssize(others); count > 0) {
    constexpr int64_t kShown = 5;
    others.resize(std::min(count, kShown));
    say(fmt::format("passed over {} in {}, as no profile or a copy of one: {}{}",
                    counted(count, "file"), folder.native(), fmt::join(others, ", "),
                    count > kShown ? "…" : ""));
  }
  return profiles;
}

}  // namespace

std::vector<ListedFile> list_profiles(const std::vector<std::string>& paths) {
  std::vector<ListedFile> files;
  std::set<fs::path> seen;
  std::error_code error;
  for (const fs::path path : paths) {
    for (const fs::path& file :
         fs::is_directory(path, error) ? profiles_in(path) : std::vector{path}) {
      const fs::path real = fs::canonical(file, error);
      if (!error && !seen.insert(real).second) continue;
      const uint64_t bytes = fs::file_size(file, error);
      files.push_back({file, error ? 0 : bytes});
    }
  }
  return files;
}

std::string content_digest(const std::vector<ListedFile>& files, std::string_view salt) {
  uint64_t total = 0;
  for (const ListedFile& file : files) {
    if (file.bytes == 0) return {};
    total += file.bytes;
  }
  const std::unique_ptr<EVP_MD_CTX, void (*)(EVP_MD_CTX*)> hash(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  if (!hash || EVP_DigestInit(hash.get(), EVP_sha256()) != 1)
    throw Error(ErrorCode::kInternal, "OpenSSL offers no SHA-256.");
  const auto add = [&hash](std::string_view bytes) {
    EVP_DigestUpdate(hash.get(), bytes.data(), bytes.size());
  };
  add(salt);
  ProgressBar bar("Checking", total);
  uint64_t done = 0;
  std::string buffer(128 << 10, '\0');
  for (const ListedFile& file : files) {
    // Only among several files does a name matter, as it may give the rank.
    add(fmt::format("\n{} {}\n", file.bytes, files.size() > 1 ? rank_in_name(file.path) : kNull));
    const UniqueFd fd = open_file(file.path, O_RDONLY);
    while (const ssize_t got = TEMP_FAILURE_RETRY(read(fd.get(), buffer.data(), buffer.size()))) {
      if (got < 0) throw_errno("cannot read " + file.path.native());
      add(std::string_view(buffer).substr(0, got));
      bar.show(done += got);
    }
  }
  std::string digest(EVP_MD_size(EVP_sha256()), '\0');
  EVP_DigestFinal(hash.get(), reinterpret_cast<unsigned char*>(digest.data()), nullptr);
  return digest;
}

int64_t rank_in_name(const fs::path& file) {
  const std::string name = file.filename();
  const char* word = strcasestr(name.c_str(), "rank");
  if (word == nullptr) return kNull;
  std::string_view rest = std::string_view(word).substr(std::string_view("rank").size());
  if (rest.find_first_of("-_.") == 0) rest.remove_prefix(1);
  uint32_t rank = 0;
  return std::from_chars(rest.begin(), rest.end(), rank).ec == std::errc() ? rank : kNull;
}

}  // namespace kernwire::cli
