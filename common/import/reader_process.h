#pragma once

#include <functional>
#include <string>
#include <vector>

#include "common/os/files.h"
#include "kernwire/internal/import.pb.h"

namespace kernwire::readers {

// A kernwire-import, which parses files in a sandbox and lives no longer than this does. A file may
// have taken it over, so nothing that it says is trusted. Everything throws Error.
//
// Call start() and accept(). Then pass each next_upload() to a collector and answer() it, up to the
// first that is not staged. That one ends the import, and needs no answer.
class ReaderProcess {
 public:
  static fs::path program();

  // With `is_private`, every new session is private, whatever the reader says.
  explicit ReaderProcess(bool is_private);
  ReaderProcess(const ReaderProcess&) = delete;
  virtual ~ReaderProcess();

  // The job's files must be numbered from 0, with no gaps.
  internal::ReaderChoice start(const internal::ReaderJob& job);
  // `seed` is 32 bytes. The ids of the session that the profiles make are derived from it.
  void accept(const std::string& seed);
  v1::UploadRequest next_upload();
  void answer(const v1::UploadReply& reply);
  // Call this instead of answer() to start over, if the collector has none of the upload.
  void upload_again();

  const std::vector<std::string>& sessions() const { return sessions_; }
  // For the user, once the import has ended. They are safe to print.
  const std::vector<std::string>& messages() const { return messages_; }

 protected:
  virtual UniqueFd open_file(uint32_t number) = 0;
  virtual UniqueFd make_scratch_file() = 0;
  // Runs a query whose two columns are the first and the last batch of each gap.
  virtual internal::ReaderAnswer find_gaps(const std::string& sql, const std::string& session) = 0;
  // Runs one transfer to or from the reader. Throws if it returns false: the reader has exited.
  virtual void await(const std::function<bool()>& transfer) = 0;
  // Serves requests for progress, nsys and listing. The default ignores or refuses them.
  virtual void serve_other(const internal::ReaderRequest& request);

  void send(const google::protobuf::MessageLite& message);
  void hand_over(const UniqueFd& file);
  // Callable from any thread. It also ends whatever waits for the reader.
  void kill() const;

 private:
  internal::ReaderRequest serve_until(internal::ReaderRequest::KindCase kind);
  internal::ReaderAnswer missing_batches(const internal::ReaderRequest::Source& source);
  void check_file(uint32_t number) const;

  const bool is_private_;
  UniqueFd socket_;
  pid_t pid_ = 0;
  uint32_t files_ = 0;
  bool is_ending_ = false;
  std::vector<std::string> sessions_;
  std::vector<std::string> messages_;
};

}  // namespace kernwire::readers
