#pragma once

#include <string>

#include "common/os/host.h"

namespace kernwire::server {

struct TrinoOptions {
  std::string url;  // empty for no Trino
  std::string password_file;
  std::string ca_file;
  std::string password;

  // Takes the password from its file, or else from TRINO_PASSWORD. Throws Error if there is no
  // password, if the URL is not HTTPS, or if the URL contains a password.
  void complete_from(const Environment& environment);
};

}  // namespace kernwire::server
