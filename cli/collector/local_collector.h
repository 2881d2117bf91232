#pragma once

#include <sys/types.h>

#include "cli/collector/settings.h"

namespace kernwire::cli {

// Throws Error, with the line and the cause, if the local collector can't use its settings file.
void check_local_settings(const Settings& settings);

// The user's own collector, which starts on demand and exits when idle.
class LocalCollector {
 public:
  explicit LocalCollector(const Settings& settings);

  bool is_listening() const;
  // Starts it if it is not running, and waits until it listens. Throws Error with the collector's
  // own message.
  void ensure_running();
  // Starts it unless it runs, and does not wait or throw.
  void revive();
  // The pid of the local collector that has the store, or nothing.
  std::string holder_on_this_host() const;
  // Waits until `holder` has exited. False if that takes too long.
  bool wait_until_stopped(const std::string& holder) const;

 private:
  void start();
  bool is_starting();

  Settings settings_;
  fs::path store_;
  fs::path socket_;
  pid_t child_ = 0;
};

}  // namespace kernwire::cli
