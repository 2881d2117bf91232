#include "cli/run/recording_file.h"

#include <fmt/format.h>

#include "common/os/error.h"
#include "common/records/batch_codec.h"
#include "common/records/record_log.h"

namespace kernwire::cli {
namespace {

bool may_replace(const fs::path& path) {
  std::error_code error;
  if (fs::file_size(path, error) == 0) return true;
  try {
    const RecordLogReader reader(path);
    return true;
  } catch (const Error&) {
    return false;
  }
}

UsageError cannot_write(const fs::path& path, int cause) {
  return UsageError(
      fmt::format("cannot write {}: {}. Give -o another place.", path.native(), errno_text(cause)));
}

}  // namespace

fs::path clear_recording_path(const fs::path& output, const std::string& session,
                              const std::string& source) {
  std::error_code error;
  fs::path path = output;
  if (!output.has_filename() || fs::is_directory(output, error)) {
    fs::create_directories(output, error);
    // Another task may have made it at the same moment.
    if (const int cause = error.value(); cause != 0 && !fs::is_directory(output, error)) {
      throw cannot_write(output, cause);
    }
    path /= fmt::format("kernwire-{}-{}.kernwire", session, source.substr(0, 8));
  }
  if (access(fs::absolute(path).parent_path().c_str(), W_OK) != 0) throw cannot_write(path, errno);
  if (fs::exists(path, error) && !may_replace(path)) {
    throw UsageError(path.native() +
                     " exists and is not a recording, so it was left alone. Give -o another name.");
  }
  if (fs::exists(path, error) && !try_lock(path)) {
    throw UsageError("another run is writing " + path.native() +
                     ". For several tasks, give a folder: -o DIR/");
  }
  fs::remove(path, error);
  return path;
}

int64_t count_kernels(const fs::path& recording) {
  int64_t kernels = 0;
  try {
    RecordLogReader reader(recording);
    while (const auto batch = reader.next_batch())
      kernels += decode_batch(*batch).kernels().gpu().start_delta_size();
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): nothing may change the run's status
  }
  return kernels;
}

}  // namespace kernwire::cli
