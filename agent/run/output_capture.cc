#include "agent/run/output_capture.h"

#include <fcntl.h>
#include <sys/mman.h>

namespace kernwire::agent {
namespace {

constexpr size_t kReadBytes = 256 << 10;

// In memory, if the spool has no folder or no room.
fs::path make_file(const fs::path& directory, const char* name, UniqueFd& reader) {
  if (!directory.empty()) {
    reader.reset(open((directory / name).c_str(), O_RDONLY | O_CREAT | O_CLOEXEC, 0600));
    if (reader) return directory / name;
  }
  reader.reset(memfd_create(name, MFD_CLOEXEC));
  return "/proc/self/fd/" + std::to_string(reader.get());
}

}  // namespace

OutputCapture::OutputCapture(const fs::path& helper, const fs::path& directory,
                             const std::optional<Account>& account)
    : null_(open_file("/dev/null", O_RDWR)) {
  SpawnOptions relay;
  relay.argv = {helper, "relay"};
  relay.stdio = {null_.get(), null_.get(), null_.get()};
  relay.close_other_fds = true;
  relay.new_session = true;
  std::vector<UniqueFd> relay_ends;
  for (size_t stream = 0; stream < 2; ++stream) {
    Pipe pipe = make_pipe();
    // Without this, the program could not open /dev/stderr.
    if (account && fchown(pipe.write.get(), account->uid, account->gid) != 0) {
      throw_errno("cannot give the output pipe to " + account->name);
    }
    pipes_.at(stream) = std::move(pipe.write);
    const fs::path file =
        make_file(directory, stream == 0 ? "stdout" : "stderr", files_.at(stream));
    relay_ends.push_back(std::move(pipe.read));
    relay_ends.push_back(open_file(file, O_WRONLY | O_APPEND));
  }
  for (const UniqueFd& fd : relay_ends) {
    relay.argv.push_back(std::to_string(fd.get()));
    relay.keep_fds.push_back(fd.get());
  }
  relay_ = spawn(relay);
}

void OutputCapture::attach(SpawnOptions& program) const {
  program.stdio = {null_.get(), pipes_[0].get(), pipes_[1].get()};
}

void OutputCapture::program_started() {
  for (UniqueFd& pipe : pipes_) pipe.reset();
}

bool OutputCapture::forward(Outbox& outbox) {
  static std::array<char, kReadBytes> buffer;
  bool any = false;
  for (size_t stream = 0; stream < 2; ++stream) {
    const ssize_t got = read(files_.at(stream).get(), buffer.data(), buffer.size());
    if (got <= 0) continue;
    outbox.add_output(stream == 1, std::string(buffer.data(), got));
    any = true;
  }
  return any;
}

}  // namespace kernwire::agent
