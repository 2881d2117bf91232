// kernwire-import: parses files for the CLI or the collector, which is on the socket that is our
// stdin. It can open nothing itself, so that program hands it each file.

#include <sys/prctl.h>

#include <csignal>

#include "common/import/formats/nvidia_files.h"
#include "common/import/read_files.h"
#include "common/os/error.h"
#include "common/os/message_pipe.h"
#include "common/os/resource_limits.h"
#include "common/records/batch_codec.h"
#include "common/sandbox/sandbox.h"

namespace kernwire::readers {
namespace {

void confine(const internal::ReaderJob& job) {
  if (job.memory_bytes() > 0) limit_memory(job.memory_bytes());
  if (keep_only_descriptors() || job.is_for_cli()) return;
  throw Error(ErrorCode::kPrecondition,
              "the collector can't use seccomp, and reads no file without that sandbox. Use "
              "`kernwire import`.");
}

void import(const internal::ReaderJob& job, ParentLink& parent) {
  ScratchFile::set_supplier([&parent] { return parent.make_scratch_file(); });
  if (job.is_for_cli()) {
    set_cli_help({std::bind_front(&ParentLink::export_with_nsys, &parent),
                  std::bind_front(&ParentLink::csv_files_beside, &parent)});
  }
  const FileList list = choose_profiles(job, parent);
  const std::string seed = parent.seed_for(list.as_choice());
  ReadFiles files(
      list, parent,
      {.name = job.session_name(), .default_name = fact_text(job.default_name()), .seed = seed});
  for (;;) {
    try {
      StagedUpload upload(parent);
      files.send(upload);
      parent.leave_messages(files.messages(job.says_notes()));
      upload.finish();
      return;
    } catch (const ParentLink::UploadAgain&) {
      continue;
    }
  }
}

}  // namespace
}  // namespace kernwire::readers

int main() {
  using namespace kernwire;
  fit_address_limit();
  reuse_memory_between_batches();
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  std::signal(SIGXFSZ, SIG_IGN);
  internal::ReaderJob job;
  if (!receive_message(STDIN_FILENO, job) || job.arguments().empty()) {
    std::fputs("kernwire-import is for kernwire and kernwire-server to run.\n", stderr);
    return 2;
  }
  readers::ParentLink parent;
  try {
    readers::confine(job);
    readers::import(job, parent);
  } catch (const std::bad_alloc&) {
    _exit(1);
  } catch (const std::exception& error) {
    parent.fail(error.what());
  }
  _exit(0);
}
