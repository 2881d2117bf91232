#include "cli/import/importer.h"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "cli/import/content_digest.h"
#include "cli/import/nsys_export.h"
#include "common/import/reader_process.h"
#include "common/launch/run_spec.h"
#include "common/os/error.h"
#include "common/os/ids.h"
#include "common/os/resource_limits.h"
#include "common/rpc/upload_channel.h"
#include "common/terminal/progress_bar.h"
#include "common/terminal/terminal.h"
#include "common/text/letter_case.h"

namespace kernwire::cli {
namespace {

using internal::ReaderAnswer;
using internal::ReaderJob;
using internal::ReaderRequest;

bool is_complete(Client& client, const std::string& session) {
  try {
    const v1::Session found = client.get_session(session);
    return found.id() == session && found.state() == "finished";
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kNotFound) throw;
    return false;
  }
}

std::string default_name(const std::vector<std::string>& paths) {
  std::error_code ignored;
  fs::path path = fs::absolute(paths.front(), ignored).lexically_normal();
  if (!path.has_filename()) path = path.parent_path();
  return path.filename();
}

// The user's files, by the numbers that the reader knows them by.
class NumberedFiles {
 public:
  ReaderJob::Argument add_argument(const fs::path& path) {
    ReaderJob::Argument argument;
    std::error_code unreadable;
    if (!fs::is_directory(path, unreadable)) {
      *argument.add_files() = add_file(path);
      return argument;
    }
    open_file(path, O_RDONLY);  // throws with the cause, if it can't be read
    argument.set_folder(path.native());
    for (const fs::path& entry : list_directory(path)) {
      if (fs::is_regular_file(entry, unreadable)) *argument.add_files() = add_file(entry);
    }
    return argument;
  }

  const ReaderJob::File& at(uint32_t number) const { return files_.at(number); }

  ReaderAnswer csv_files_beside(const std::string& path) const {
    ReaderAnswer answer;
    if (std::ranges::count(files_, path, &ReaderJob::File::path) == 0) return answer;
    const fs::path folder = fs::path(path).parent_path();
    for (const fs::path& file : list_directory(folder.empty() ? "." : folder)) {
      if (lower_case(file.extension().native()) == ".csv")
        answer.add_csv_files((folder / file.filename()).native());
    }
    return answer;
  }

 private:
  ReaderJob::File add_file(const fs::path& path) {
    ReaderJob::File file;
    file.set_path(path.native());
    std::error_code error;
    const uint64_t bytes = fs::file_size(path, error);
    file.set_bytes(error ? 0 : bytes);
    file.set_is_pipe(static_cast<bool>(error));
    const auto unused = static_cast<uint32_t>(files_.size());
    const fs::path real = fs::canonical(path, error);
    file.set_number(error ? unused : numbers_.try_emplace(real, unused).first->second);
    if (file.number() == unused) files_.push_back(file);
    return file;
  }

  std::vector<ReaderJob::File> files_;
  std::map<fs::path, uint32_t> numbers_;  // by real path
};

class OwnReader final : public readers::ReaderProcess {
 public:
  OwnReader(Client& client, const NumberedFiles& files, bool is_private)
      : ReaderProcess(is_private), client_(client), files_(files) {}

  void upload() {
    // The files are read whole before a collector hears of them.
    v1::UploadRequest request = next_upload();
    bool is_first_try = true;
    client_.upload([&](UploadChannel& channel) {
      if (!std::exchange(is_first_try, false)) {
        upload_again();
        request = next_upload();
      }
      for (; request.staged(); request = next_upload()) answer(channel.exchange(request));
      channel.exchange(request);
    });
    bar_.reset();
  }

 private:
  UniqueFd open_file(uint32_t number) override {
    return kernwire::open_file(files_.at(number).path(), O_RDONLY);
  }

  UniqueFd make_scratch_file() override { return readers::ScratchFile().release(); }

  ReaderAnswer find_gaps(const std::string& sql, const std::string& session) override {
    ReaderAnswer answer;
    const Table table = client_.query(sql, session);
    for (const Row& row : table.rows) {
      ReaderAnswer::Gap& gap = *answer.add_missing_batches();
      gap.set_first_batch(std::get<int64_t>(row.at(0)));
      gap.set_last_batch(std::get<int64_t>(row.at(1)));
    }
    return answer;
  }

  void await(const std::function<bool()>& transfer) override {
    if (transfer()) return;
    const std::string advice = limit_to_raise(ENOMEM);
    throw Error(
        ErrorCode::kExhausted,
        fmt::format("the reader of these files stopped, perhaps because it ran out of memory. {}.",
                    advice.empty() ? "Free some, or import fewer files at once"
                                   : "To give it more, " + advice));
  }

  void serve_other(const ReaderRequest& request) override {
    if (request.has_progress()) {
      show(request.progress());
    } else if (request.kind_case() == ReaderRequest::kMakeNsysReport) {
      hand_over(nsys_.emplace(request.make_nsys_report() == ReaderRequest::QDREP).make_report());
    } else if (request.kind_case() == ReaderRequest::kListCsvFilesBeside) {
      send(files_.csv_files_beside(request.list_csv_files_beside()));
    } else if (nsys_) {
      export_report();
    } else {
      ReaderProcess::serve_other(request);
    }
  }

  void show(const ReaderRequest::Progress& progress) {
    if (std::exchange(is_storing_, progress.is_storing()) != progress.is_storing() || !bar_)
      bar_.emplace(is_storing_ ? "Storing" : "Reading", progress.total_bytes());
    bar_->show(progress.done_bytes());
  }

  void export_report() {
    ReaderAnswer answer;
    UniqueFd exported;
    try {
      exported = nsys_->run();
    } catch (const Error& error) {
      answer.set_nsys_failure(error.what());
    }
    nsys_.reset();
    send(answer);
    if (exported) hand_over(exported);
  }

  Client& client_;
  const NumberedFiles& files_;
  std::optional<NsysExport> nsys_;
  std::optional<ProgressBar> bar_;
  bool is_storing_ = false;
};

// Empty if a file can be read only once. The reader's own program is hashed with the files, so that
// a session is reused only by the reader that made it.
std::string lasting_seed(Client& client, const NumberedFiles& files,
                         const internal::ReaderChoice& choice) {
  std::vector<fs::path> paths = {OwnReader::program()};
  for (const uint32_t number : choice.files()) {
    if (files.at(number).bytes() == 0) return {};
    paths.emplace_back(files.at(number).path());
  }
  return content_digest(paths, client.who_am_i().user() + "\n" + choice.circumstances());
}

}  // namespace

std::vector<std::string> import_files(Client& client, const ImportRequest& request) {
  check_label("the session's name", request.name);
  NumberedFiles files;
  ReaderJob job;
  for (const std::string& path : request.paths) *job.add_arguments() = files.add_argument(path);
  job.set_session_name(request.name);
  job.set_default_name(default_name(request.paths));
  job.set_is_for_cli(true);
  job.set_says_notes(request.says_notes);

  OwnReader reader(client, files, request.is_private);
  const internal::ReaderChoice choice = reader.start(job);
  for (const std::string& remark : choice.remarks()) say(remark);
  const std::string seed = request.once ? lasting_seed(client, files, choice) : "";
  if (!seed.empty() && is_complete(client, session_id_from(seed))) return {session_id_from(seed)};
  reader.accept(seed.empty() ? random_bytes(32) : seed);
  reader.upload();
  for (const std::string& message : reader.messages()) say(message);
  return reader.sessions();
}

}  // namespace kernwire::cli
