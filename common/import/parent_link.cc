#include "common/import/parent_link.h"

#include "common/os/clock.h"
#include "common/os/error.h"
#include "common/os/message_pipe.h"
#include "common/sandbox/descriptor_pipe.h"

namespace kernwire::readers {
namespace {

using internal::ReaderAnswer;
using internal::ReaderRequest;

constexpr int64_t kProgressPeriod = 50 * kMillisecond;

void tell(const ReaderRequest& request) {
  if (!send_message(STDIN_FILENO, request)) _exit(1);
}

ReaderAnswer receive_answer() {
  ReaderAnswer answer;
  if (!receive_message(STDIN_FILENO, answer)) _exit(1);
  if (answer.upload_again()) throw ParentLink::UploadAgain();
  return answer;
}

UniqueFd receive_file() {
  if (UniqueFd file = receive_descriptor(STDIN_FILENO)) return file;
  throw Error(ErrorCode::kExhausted, "too many files are open. Import fewer at once.");
}

ReaderRequest request_for(v1::UploadRequest upload) {
  ReaderRequest request;
  *request.mutable_upload() = std::move(upload);
  return request;
}

}  // namespace

void ParentLink::take_owed_answer() {
  if (std::exchange(is_owed_answer_, false)) receive_answer();
}

ReaderAnswer ParentLink::ask(const ReaderRequest& request) {
  const std::lock_guard lock(mutex_);
  take_owed_answer();
  tell(request);
  return receive_answer();
}

UniqueFd ParentLink::ask_for_descriptor(const ReaderRequest& request) {
  const std::lock_guard lock(mutex_);
  take_owed_answer();
  tell(request);
  return receive_file();
}

std::unique_ptr<Input> ParentLink::open(const internal::ReaderJob::File& file,
                                        Input::Progress progress) {
  ReaderRequest request;
  request.set_open_file(file.number());
  return std::make_unique<Input>(file.path(), ask_for_descriptor(request), file.is_pipe(),
                                 std::move(progress));
}

UniqueFd ParentLink::make_scratch_file() {
  ReaderRequest request;
  request.set_make_scratch_file(true);
  return ask_for_descriptor(request);
}

UniqueFd ParentLink::export_with_nsys(Input& report, bool is_qdrep) {
  ReaderRequest request;
  request.set_make_nsys_report(is_qdrep ? ReaderRequest::QDREP : ReaderRequest::NSYS_REP);
  const UniqueFd copy = ask_for_descriptor(request);
  for (std::string_view piece = report.read(); !piece.empty(); piece = report.read())
    write_all(copy.get(), piece, "a temporary file (set TMPDIR to a folder with more room)");
  request.set_export_nsys_report(true);
  const std::lock_guard lock(mutex_);
  tell(request);
  if (const ReaderAnswer answer = receive_answer(); !answer.nsys_failure().empty())
    throw Error(ErrorCode::kPrecondition, answer.nsys_failure());
  return receive_file();
}

std::vector<std::string> ParentLink::csv_files_beside(const fs::path& file) {
  ReaderRequest request;
  request.set_list_csv_files_beside(file.native());
  const ReaderAnswer answer = ask(request);
  return {answer.csv_files().begin(), answer.csv_files().end()};
}

std::string ParentLink::seed_for(const internal::ReaderChoice& choice) {
  ReaderRequest request;
  *request.mutable_choice() = choice;
  return ask(request).seed();
}

v1::UploadReply ParentLink::exchange(v1::UploadRequest upload) {
  return ask(request_for(std::move(upload))).upload();
}

void ParentLink::post(v1::UploadRequest upload) {
  const std::lock_guard lock(mutex_);
  take_owed_answer();
  tell(request_for(std::move(upload)));
  is_owed_answer_ = true;
}

ReaderAnswer ParentLink::missing_batches(const std::string& session, const std::string& source) {
  ReaderRequest request;
  request.mutable_missing_batches()->set_session(session);
  request.mutable_missing_batches()->set_id(source);
  return ask(request);
}

void ParentLink::show_progress(bool is_storing, uint64_t done_bytes, uint64_t total_bytes) {
  const std::lock_guard lock(mutex_);
  if (monotonic_ns() < next_progress_ns_) return;
  next_progress_ns_ = monotonic_ns() + kProgressPeriod;
  ReaderRequest request;
  request.mutable_progress()->set_is_storing(is_storing);
  request.mutable_progress()->set_done_bytes(done_bytes);
  request.mutable_progress()->set_total_bytes(total_bytes);
  tell(request);
}

void ParentLink::leave_messages(const std::vector<std::string>& messages) {
  ReaderRequest request;
  request.mutable_messages()->mutable_texts()->Add(messages.begin(), messages.end());
  const std::lock_guard lock(mutex_);
  tell(request);
}

void ParentLink::fail(std::string_view error) {
  ReaderRequest request;
  request.set_error(std::string(error));
  const std::lock_guard lock(mutex_);
  tell(request);
}

}  // namespace kernwire::readers
