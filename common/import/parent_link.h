#pragma once

#include <mutex>

#include "common/import/formats/input.h"
#include "kernwire/internal/import.pb.h"

namespace kernwire::readers {

// The reader's only way to files and to a collector: the socket that is its stdin. ReaderProcess
// is the other end. It ends this process if it refuses a request. Thread-safe.
class ParentLink {
 public:
  // Any call may throw this, once an upload has begun.
  struct UploadAgain : std::exception {};

  std::unique_ptr<Input> open(const internal::ReaderJob::File& file, Input::Progress progress = {});
  UniqueFd make_scratch_file();
  // Throws Error with the reason if nsys made no export.
  UniqueFd export_with_nsys(Input& report, bool is_qdrep);
  std::vector<std::string> csv_files_beside(const fs::path& file);
  std::string seed_for(const internal::ReaderChoice& choice);

  v1::UploadReply exchange(v1::UploadRequest upload);
  // Does not wait for the reply, so the next request is made while this one is stored.
  void post(v1::UploadRequest upload);
  internal::ReaderAnswer missing_batches(const std::string& session, const std::string& source);

  void show_progress(bool is_storing, uint64_t done_bytes, uint64_t total_bytes);
  void leave_messages(const std::vector<std::string>& messages);
  void fail(std::string_view error);

 private:
  internal::ReaderAnswer ask(const internal::ReaderRequest& request);
  UniqueFd ask_for_descriptor(const internal::ReaderRequest& request);
  void take_owed_answer();

  std::mutex mutex_;
  bool is_owed_answer_ = false;
  int64_t next_progress_ns_ = 0;
};

}  // namespace kernwire::readers
