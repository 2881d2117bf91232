#pragma once

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include <csignal>

#include "common/os/spawn.h"
#include "common/os/unix_socket.h"

namespace kernwire::server {

// A kernwire-sql that lives no longer than this does.
class EngineProcess {
 public:
  static fs::path program() { return installed_file("lib/kernwire/kernwire-sql"); }

  // For a thread whose work nobody waits for. Its engines inherit its low priority.
  static void give_way_to_others(int niceness = 10) {
    setpriority(PRIO_PROCESS, static_cast<id_t>(syscall(SYS_gettid)), niceness);
  }

  explicit EngineProcess(std::vector<std::string> argv = {}) {
    argv.insert(argv.begin(), program());
    auto [ours, theirs] = make_socket_pair();
    const UniqueFd null = open_file("/dev/null", O_RDWR);
    // With no environment and none of our descriptors, it has no secrets to give away.
    pid_ = spawn({.argv = argv,
                  .cwd = "/",
                  .stdio = {theirs.get(), null.get(), null.get()},
                  .close_other_fds = true});
    socket_ = std::move(ours);
  }
  EngineProcess(const EngineProcess&) = delete;
  ~EngineProcess() {
    kill(pid_, SIGKILL);
    wait_for_exit(pid_);
  }

  int socket() const { return socket_.get(); }

 private:
  UniqueFd socket_;
  pid_t pid_;
};

}  // namespace kernwire::server
