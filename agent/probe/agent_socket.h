// The probe's requests to its agent. Every wait here is bounded.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <string_view>

#include "agent/probe/layout.h"

namespace kernwire::probe {

class AgentSocket {
 public:
  // Registers this process. Returns the shared memory's descriptor, or -1.
  int register_process();

  // Tells the agent why this process can't be recorded, with the fix.
  void give_up(std::string_view why) const;
  // Closes the socket if the program is nearly out of descriptors. We use it only to notice that
  // the agent has gone, which is not worth one of the last few.
  void close_if_descriptors_are_scarce();

  // True only when the agent is known to be gone.
  bool agent_gone() const;
  void close_if_ours();

 private:
  // A daemon may have closed our descriptor, and may now use its number for something else.
  bool still_ours() const;

  int fd_ = -1;
  dev_t device_ = 0;
  ino_t inode_ = 0;
};

// The libcupti that the agent has chosen and vetted for this process. Empty if it found none, and
// nothing if it did not answer.
std::optional<std::string> ask_for_cupti();

// Asks whether to measure this kernel. The agent demangles and matches the name, so that the probe
// need not. Empty if the agent did not answer.
std::optional<KernelChoice> ask_about_kernel(std::string_view name);

}  // namespace kernwire::probe
