#include "common/import/reader_process.h"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <csignal>

#include "common/os/ids.h"
#include "common/os/message_pipe.h"
#include "common/os/spawn.h"
#include "common/os/unix_socket.h"
#include "common/records/batch_codec.h"
#include "common/sandbox/descriptor_pipe.h"
#include "common/text/text.h"

namespace kernwire::readers {
namespace {

using internal::ReaderAnswer;
using internal::ReaderRequest;

constexpr size_t kMaxRequestBytes = size_t{2} * kMaxBatchBytes;
constexpr size_t kMaxTextBytes = 1 << 20;

std::string as_text(std::string_view bytes) {
  return valid_utf8(printable(bytes.substr(0, kMaxTextBytes), true));
}

Error out_of_turn() {
  return {ErrorCode::kInvalid,
          "the process that reads these files gave an invalid answer. A file may be corrupt."};
}

}  // namespace

fs::path ReaderProcess::program() {
  return installed_file("lib/kernwire/kernwire-import");
}

ReaderProcess::ReaderProcess(bool is_private) : is_private_(is_private) {
  auto [ours, theirs] = make_socket_pair();
  const UniqueFd null = kernwire::open_file("/dev/null", O_RDWR);
  // With no environment and none of our descriptors, it has no secrets to give away. It dies with
  // us, so what a terminal's signals mean is for us alone to decide.
  pid_ = spawn({.argv = {program()},
                .cwd = "/",
                .stdio = {theirs.get(), null.get(), null.get()},
                .close_other_fds = true,
                .ignored_signals = {SIGINT, SIGQUIT, SIGHUP}});
  socket_ = std::move(ours);
}

ReaderProcess::~ReaderProcess() {
  kill();
  wait_for_exit(pid_);
}

void ReaderProcess::kill() const {
  ::kill(pid_, SIGKILL);
}

void ReaderProcess::send(const google::protobuf::MessageLite& message) {
  await([&] { return send_message(socket_.get(), message); });
}

void ReaderProcess::hand_over(const UniqueFd& file) {
  await([&] { return send_descriptor(socket_.get(), file.get()); });
}

void ReaderProcess::check_file(uint32_t number) const {
  if (number >= files_) throw out_of_turn();
}

ReaderAnswer ReaderProcess::missing_batches(const ReaderRequest::Source& source) {
  if (!is_source_id(source.id()) || std::ranges::count(sessions_, source.session()) == 0)
    throw out_of_turn();
  return find_gaps(
      fmt::format("SELECT first_batch, last_batch FROM missing_batches WHERE source = '{}'",
                  source.id()),
      source.session());
}

void ReaderProcess::serve_other(const ReaderRequest& request) {
  if (!request.has_progress()) throw out_of_turn();
}

ReaderRequest ReaderProcess::serve_until(ReaderRequest::KindCase kind) {
  for (ReaderRequest request;;) {
    await([&] { return receive_message(socket_.get(), request); });
    if (request.ByteSizeLong() > kMaxRequestBytes) throw out_of_turn();
    if (request.kind_case() == kind) return request;
    switch (request.kind_case()) {
      case ReaderRequest::kOpenFile:
        check_file(request.open_file());
        hand_over(open_file(request.open_file()));
        break;
      case ReaderRequest::kMakeScratchFile:
        hand_over(make_scratch_file());
        break;
      case ReaderRequest::kMissingBatches:
        send(missing_batches(request.missing_batches()));
        break;
      case ReaderRequest::kMessages:
        messages_.clear();
        std::ranges::transform(request.messages().texts(), std::back_inserter(messages_), as_text);
        break;
      case ReaderRequest::kError:
        throw Error(ErrorCode::kInvalid, as_text(request.error()));
      case ReaderRequest::kProgress:
      case ReaderRequest::kListCsvFilesBeside:
      case ReaderRequest::kMakeNsysReport:
      case ReaderRequest::kExportNsysReport:
        serve_other(request);
        break;
      default:
        throw out_of_turn();
    }
  }
}

internal::ReaderChoice ReaderProcess::start(const internal::ReaderJob& job) {
  for (const auto& argument : job.arguments()) {
    for (const auto& file : argument.files()) files_ = std::max(files_, file.number() + 1);
  }
  send(job);
  internal::ReaderChoice choice = serve_until(ReaderRequest::kChoice).choice();
  for (const uint32_t number : choice.files()) check_file(number);
  for (std::string& remark : *choice.mutable_remarks()) remark = as_text(remark);
  return choice;
}

void ReaderProcess::accept(const std::string& seed) {
  ReaderAnswer answer;
  answer.set_seed(seed);
  send(answer);
}

v1::UploadRequest ReaderProcess::next_upload() {
  v1::UploadRequest request = std::move(*serve_until(ReaderRequest::kUpload).mutable_upload());
  is_ending_ = !request.staged();
  if (is_ending_ && sessions_.empty()) throw out_of_turn();
  if (request.has_header() && is_private_)
    request.mutable_header()->mutable_run()->set_is_private(true);
  return request;
}

void ReaderProcess::answer(const v1::UploadReply& reply) {
  if (!reply.session().empty() && std::ranges::count(sessions_, reply.session()) == 0)
    sessions_.push_back(reply.session());
  // Once the import has finished, nothing may make it fail.
  if (is_ending_) return;
  ReaderAnswer answer;
  *answer.mutable_upload() = reply;
  send(answer);
}

void ReaderProcess::upload_again() {
  sessions_.clear();
  ReaderAnswer answer;
  answer.set_upload_again(true);
  send(answer);
}

}  // namespace kernwire::readers
