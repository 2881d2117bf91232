#include "cli/export/output.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <zlib.h>

#include "common/os/error.h"
#include "common/os/ids.h"

namespace kernwire::cli {
namespace {

constexpr size_t kPendingBytes = 256 << 10;

// Each file of a folder stays open until all are whole.
void allow_many_files() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

// With links followed, so that a link is written through and not replaced.
fs::path resolved(const fs::path& path) {
  std::error_code failure;
  const fs::path full = fs::weakly_canonical(fs::absolute(path), failure);
  if (failure) {
    throw Error(ErrorCode::kInvalid, "cannot write " + path.string() + ": " + failure.message());
  }
  return full.has_filename() ? full : full.parent_path();
}

bool folder_exists(const fs::path& path) {
  std::error_code ignored;
  return fs::is_directory(path, ignored);
}

}  // namespace

class Output::File {
 public:
  // A stream, which has no name to take.
  File(UniqueFd fd, fs::path description) : path_(std::move(description)), fd_(std::move(fd)) {}

  // Until commit, the file is in `folder` with no name, or with a hidden one if the file system
  // needs a name.
  File(fs::path path, const fs::path& folder)
      : path_(std::move(path)),
        hidden_(folder / (".kernwire-" + new_session_id() + ".partial")),
        fd_(open(folder.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666)),
        is_unnamed_(fd_ && access(proc_path().c_str(), F_OK) == 0) {
    if (!is_unnamed_)
      fd_.reset(open(hidden_.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0666));
    if (!fd_) fail();
    // A file that was private stays private.
    struct stat old{};
    if (stat(path_.c_str(), &old) == 0) fchmod(fd_.get(), old.st_mode & 0777);
  }

  File(const File&) = delete;
  ~File() {
    if (!hidden_.empty()) unlink(hidden_.c_str());
  }

  const fs::path& path() const { return path_; }
  void write(std::string_view bytes) { write_all(fd_.get(), bytes, path_.native()); }

  void sync() {
    if (!hidden_.empty() && fdatasync(fd_.get()) != 0) fail();
  }

  void take_name() {
    if (hidden_.empty()) return;
    // A link cannot replace a file, and a rename can.
    if (is_unnamed_ &&
        linkat(AT_FDCWD, proc_path().c_str(), AT_FDCWD, hidden_.c_str(), AT_SYMLINK_FOLLOW) != 0) {
      fail();
    }
    if (rename(hidden_.c_str(), path_.c_str()) != 0) fail();
    hidden_.clear();
  }

 private:
  std::string proc_path() const { return "/proc/self/fd/" + std::to_string(fd_.get()); }
  [[noreturn]] void fail() const { throw_errno("cannot write " + path_.string()); }

  fs::path path_;
  fs::path hidden_;
  UniqueFd fd_;
  bool is_unnamed_ = false;
};

class Output::Compressor {
 public:
  Compressor() {
    constexpr int kGzipWindow = 16 + MAX_WBITS;
    if (deflateInit2(&stream_, 3, Z_DEFLATED, kGzipWindow, 8, Z_DEFAULT_STRATEGY) != Z_OK) {
      throw Error(ErrorCode::kInternal, "zlib could not start.");
    }
  }
  Compressor(const Compressor&) = delete;
  ~Compressor() { deflateEnd(&stream_); }

  std::string compress(std::string bytes, bool is_last) {
    stream_.next_in = reinterpret_cast<Bytef*>(bytes.data());
    stream_.avail_in = bytes.size();
    std::string packed;
    do {
      packed.resize(packed.size() + kPendingBytes);
      stream_.next_out = reinterpret_cast<Bytef*>(&packed[packed.size() - kPendingBytes]);
      stream_.avail_out = kPendingBytes;
      deflate(&stream_, is_last ? Z_FINISH : Z_NO_FLUSH);
    } while (stream_.avail_out == 0);
    packed.resize(packed.size() - stream_.avail_out);
    return packed;
  }

 private:
  z_stream stream_{};
};

Output::Output(const std::string& path, bool is_folder) : is_folder_(is_folder) {
  struct stat status{};
  const bool exists = stat(path.c_str(), &status) == 0;
  if (path == "-") {
    files_.push_back(
        std::make_unique<File>(UniqueFd(fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0)), "the output"));
  } else if (is_folder) {
    if (exists && !S_ISDIR(status.st_mode)) {
      throw Error(ErrorCode::kExists,
                  path + " is a file, and this export needs a folder. Give -o another path.");
    }
    path_ = resolved(path);
    if (access((exists ? path_ : path_.parent_path()).c_str(), W_OK) != 0)
      throw_errno("cannot write " + path);
    allow_many_files();
  } else if (exists && !S_ISREG(status.st_mode)) {
    files_.push_back(std::make_unique<File>(open_file(path, O_WRONLY), path));
  } else {
    path_ = resolved(path);
    files_.push_back(std::make_unique<File>(path_, path_.parent_path()));
  }
  if (!is_folder && path.ends_with(".gz")) compress();
}

Output::~Output() = default;

void Output::compress() {
  compressor_ = std::make_unique<Compressor>();
}

void Output::begin_file(const std::string& name) {
  if (!is_folder_) return;
  if (name.starts_with('.') || name.find('/') != std::string::npos) {
    throw Error(ErrorCode::kInvalid,
                "the collector sent '" + name + "', which is not a valid file name.");
  }
  flush();
  files_.push_back(
      std::make_unique<File>(path_ / name, folder_exists(path_) ? path_ : path_.parent_path()));
}

void Output::write(std::string_view bytes) {
  pending_ += bytes;
  if (pending_.size() >= kPendingBytes) flush();
}

void Output::flush(bool is_last) {
  if (files_.empty()) return;
  if (compressor_) pending_ = compressor_->compress(std::move(pending_), is_last);
  files_.back()->write(pending_);
  bytes_ += static_cast<int64_t>(pending_.size());
  pending_.clear();
}

std::vector<fs::path> Output::paths() const {
  std::vector<fs::path> paths;
  paths.reserve(files_.size());
  for (const auto& file : files_) paths.push_back(file->path());
  return paths;
}

void Output::commit() {
  flush(true);
  for (const auto& file : files_) file->sync();
  if (is_folder_ && mkdir(path_.c_str(), 0777) != 0 && errno != EEXIST)
    throw_errno("cannot make " + path_.string());
  for (const auto& file : files_) file->take_name();
}

}  // namespace kernwire::cli
