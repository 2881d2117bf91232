#include "server/web/file_reader.h"

#include <fcntl.h>
#include <fmt/format.h>

#include <map>

#include "common/os/ids.h"
#include "common/values/units.h"
#include "server/base/setting_names.h"

namespace kernwire::web {
namespace {

constexpr int64_t kWatchPeriod = 50 * kMillisecond;
constexpr int64_t kLongestPatience = 24 * 3600 * kSecond;

// One query timeout for each GiB, rounded up.
int64_t patience_for(const v1::ImportManifest& manifest, const QueryLimits& limits) {
  uint64_t bytes = 0;
  for (const v1::ImportManifest::File& file : manifest.files()) bytes += file.bytes();
  return std::min(limits.timeout_ns, kLongestPatience) * static_cast<int64_t>(1 + (bytes >> 30));
}

// A name with a slash is that of a file in a dropped folder.
internal::ReaderJob job_for(const v1::ImportManifest& manifest) {
  internal::ReaderJob job;
  std::map<std::string, internal::ReaderJob::Argument*> folders;
  for (int number = 0; number < manifest.files_size(); ++number) {
    const std::string& name = manifest.files(number).name();
    const std::string folder = fs::path(name).parent_path();
    internal::ReaderJob::Argument*& argument = folders[folder];
    if (argument == nullptr || folder.empty()) argument = job.add_arguments();
    argument->set_folder(folder);
    internal::ReaderJob::File& file = *argument->add_files();
    file.set_path(name);
    file.set_number(number);
    file.set_bytes(manifest.files(number).bytes());
  }
  const std::string& first = manifest.files(0).name();
  job.set_default_name(first.substr(0, first.find('/')));
  job.set_session_name(manifest.name());
  job.set_says_notes(true);
  return job;
}

}  // namespace

FileReader::FileReader(server::Collector& collector, const server::Call& call,
                       const v1::ImportManifest& manifest, fs::path folder)
    : ReaderProcess(manifest.is_private()),
      collector_(collector),
      call_(call),
      manifest_(manifest),
      folder_(std::move(folder)),
      patience_ns_(patience_for(manifest, collector.queries().limits())),
      least_room_(fs::space(folder_).available / 2) {}

void FileReader::watch() {
  if (stop_ != Stop::kNone) return;
  stop_ = call_.abandoned()                            ? Stop::kAbandoned
          : monotonic_ns() > deadline_                 ? Stop::kLate
          : fs::space(folder_).available < least_room_ ? Stop::kDiskFull
                                                       : Stop::kNone;
  if (stop_ != Stop::kNone) kill();
}

void FileReader::await(const std::function<bool()>& transfer) {
  deadline_ = monotonic_ns() + time_left_ns_;
  const bool is_alive = transfer();
  time_left_ns_ = deadline_.exchange(INT64_MAX) - monotonic_ns();
  if (time_left_ns_ < 0) stop_ = Stop::kLate;
  if (!is_alive || stop_ != Stop::kNone) fail();
}

void FileReader::fail() const {
  switch (stop_.load()) {
    case Stop::kAbandoned:
      throw Error(ErrorCode::kCancelled, "the page cancelled the import.");
    case Stop::kLate:
      throw Error(
          ErrorCode::kTimeout,
          fmt::format("reading these files was stopped at the limit of {}. Use `kernwire "
                      "import`, or raise {}.",
                      format_duration(patience_ns_), server::setting_name("query-timeout")));
    case Stop::kDiskFull:
      throw Error(ErrorCode::kExhausted,
                  "the collector's disk has no room to unpack these files. Use `kernwire import`, "
                  "which unpacks them on your own machine.");
    case Stop::kNone:
      break;
  }
  throw Error(ErrorCode::kExhausted,
              fmt::format("the reader of these files stopped, perhaps because it ran out of "
                          "memory. Use `kernwire import`, or raise {}.",
                          server::setting_name("query-memory")));
}

UniqueFd FileReader::open_file(uint32_t number) {
  return kernwire::open_file(folder_ / std::to_string(number), O_RDONLY);
}

UniqueFd FileReader::make_scratch_file() {
  const fs::path path = folder_ / "scratch";
  UniqueFd file = kernwire::open_file(path, O_RDWR | O_CREAT | O_EXCL);
  remove_quietly(path);
  return file;
}

internal::ReaderAnswer FileReader::find_gaps(const std::string& sql, const std::string& session) {
  v1::QueryRequest query;
  query.add_sessions(session);
  query.set_sql(sql);
  internal::ReaderAnswer answer;
  collector_.query(call_, query, [&answer](const v1::TablePart& part) {
    for (const v1::Row& row : part.rows()) {
      internal::ReaderAnswer::Gap& gap = *answer.add_missing_batches();
      gap.set_first_batch(row.values(0).integer());
      gap.set_last_batch(row.values(1).integer());
    }
  });
  return answer;
}

v1::Imported FileReader::import() {
  watching_.emplace(kWatchPeriod, [this] { watch(); });
  internal::ReaderJob job = job_for(manifest_);
  job.set_memory_bytes(collector_.queries().limits().memory_bytes);
  const internal::ReaderChoice choice = start(job);
  accept(random_bytes(32));
  const auto read = [this](v1::UploadRequest& request) {
    request = next_upload();
    return true;
  };
  collector_.upload(call_, read, [this](const v1::UploadReply& reply) { answer(reply); });

  v1::Imported imported;
  imported.mutable_sessions()->Add(sessions().begin(), sessions().end());
  *imported.mutable_remarks() = choice.remarks();
  std::vector<std::string> lines(choice.remarks().begin(), choice.remarks().end());
  lines.insert(lines.end(), messages().begin(), messages().end());
  imported.set_messages(fmt::format("{}", fmt::join(lines, "\n")));
  return imported;
}

}  // namespace kernwire::web
