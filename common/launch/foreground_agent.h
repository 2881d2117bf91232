#pragma once

#include <optional>

#include "common/os/files.h"
#include "common/os/host.h"
#include "kernwire/internal/foreground.pb.h"

namespace kernwire {

// A `kernwire-agent` that we have started for one plan. The caller reaps it.
class ForegroundAgent {
 public:
  // Throws Error. With a detached plan, the agent leaves our session and standard streams.
  ForegroundAgent(const internal::Plan& plan, const Environment& environment);

  pid_t pid() const { return pid_; }
  // Readable when next_event() would not block.
  int socket() const { return socket_.get(); }
  // Empty once the agent has gone.
  std::optional<internal::Event> next_event();
  void forward_signal(int number, bool from_terminal);

 private:
  UniqueFd socket_;
  pid_t pid_ = 0;
};

// Where a foreground agent saves what it could not deliver, relative to its working directory. A
// job's tasks share that directory, so they save into one folder that a single import can take.
inline fs::path undelivered_recording(const std::string& session, const std::string& source,
                                      bool in_job) {
  return "kernwire-" + session + (in_job ? "/" + source : "") + ".kernwire";
}

}  // namespace kernwire
