#pragma once

#include <optional>

#include "common/files.h"
#include "common/host.h"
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

}  // namespace kernwire
