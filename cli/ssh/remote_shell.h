#pragma once

#include <string>

#include "common/os/signals.h"
#include "common/os/spawn.h"

namespace kernwire::cli {

// A script running in `sh` on another host, through the user's own ssh. The script talks back
// with the shell function `say`, and then may go on to anything on the same channel.
class RemoteShell {
 public:
  struct Options {
    // If set, we handle signals ourselves while we wait, and a Ctrl-C does not end ssh.
    SignalQueue* signals = nullptr;
    bool outlives_us = false;  // if so, ssh must not hold our stderr open
  };

  // Everything throws Error.
  RemoteShell(const std::string& destination, const std::string& script,
              const Environment& environment, Options options);
  RemoteShell(const RemoteShell&) = delete;
  ~RemoteShell();

  // The script's next `say`. Anything that start-up files print is skipped.
  std::string hear();
  void send(std::string_view bytes);
  void receive(uint64_t bytes, const std::function<void(std::string_view)>& consume);
  // Until there is something to read from socket().
  void wait();

  int socket() const { return socket_.get(); }
  // Leaves ssh running.
  void let_go() { pid_ = 0; }

 private:
  void wait_for(short event);
  size_t receive_some(char* data, size_t size);
  [[noreturn]] void fail();

  std::string destination_;
  Options options_;
  UniqueFd socket_;
  UniqueFd held_errors_;
  pid_t pid_ = 0;
};

}  // namespace kernwire::cli
