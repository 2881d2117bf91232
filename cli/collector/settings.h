#pragma once

#include <string>

#include "common/os/host.h"
#include "kernwire/internal/foreground.pb.h"

namespace kernwire::cli {

// What the environment, --server and the saved login say.
class Settings {
 public:
  Settings(Environment environment, std::string server)
      : environment_(std::move(environment)), server_(std::move(server)) {}

  const Environment& environment() const { return environment_; }
  // The same, with another --server.
  Settings with_server(std::string server) const;
  // The local collector, on a store that is to last only as long as this process.
  Settings with_temporary_store(const fs::path& store) const;

  // --server, else KERNWIRE_SERVER, else the saved login, else the local collector.
  internal::Endpoint collector() const;
  // False if collector() is the local one only because nothing named another.
  bool names_a_collector() const;
  fs::path local_store() const;
  // The folder in which WrittenFiles keeps its lists.
  fs::path export_lists() const;
  bool has_temporary_store() const { return !temporary_store_.empty(); }
  fs::path local_settings_file() const;

  void save_login(const internal::Endpoint& login) const;
  // False if there was none.
  bool forget_login() const;

 private:
  fs::path folder(const char* xdg_variable, const char* under_home) const;
  fs::path login_file() const;

  Environment environment_;
  std::string server_;
  fs::path temporary_store_;
};

}  // namespace kernwire::cli
