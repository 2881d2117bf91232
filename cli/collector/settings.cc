#include "cli/collector/settings.h"

#include <pwd.h>

#include "common/os/ids.h"
#include "common/text/text.h"
#include "common/values/address.h"

namespace kernwire::cli {

fs::path Settings::folder(const char* xdg_variable, const char* under_home) const {
  const fs::path own = environment_.get("KERNWIRE_HOME");
  if (!own.empty()) return fs::absolute(own);
  const fs::path xdg = environment_.get(xdg_variable);
  if (xdg.is_absolute()) return xdg / "kernwire";
  fs::path home = environment_.get("HOME");
  if (!home.is_absolute()) {
    const passwd* account = getpwuid(geteuid());
    home = account != nullptr ? account->pw_dir : runtime_directory(environment_);
  }
  return home / under_home / "kernwire";
}

Settings Settings::with_server(std::string server) const {
  Settings settings = *this;
  settings.server_ = std::move(server);
  return settings;
}

Settings Settings::with_temporary_store(const fs::path& store) const {
  Settings settings = with_server("local");
  settings.temporary_store_ = store;
  return settings;
}

fs::path Settings::local_store() const {
  if (has_temporary_store()) return temporary_store_;
  // Always the same spelling of the path, since the socket's name is derived from it.
  const fs::path store = folder("XDG_DATA_HOME", ".local/share") / "store";
  std::error_code error;
  const fs::path canonical = fs::weakly_canonical(store, error);
  return error ? store : canonical;
}

fs::path Settings::export_lists() const {
  return folder("XDG_DATA_HOME", ".local/share") / "exports";
}

fs::path Settings::local_settings_file() const {
  return folder("XDG_CONFIG_HOME", ".config") / "collector.toml";
}

fs::path Settings::login_file() const {
  return folder("XDG_CONFIG_HOME", ".config") / "login";
}

internal::Endpoint Settings::collector() const {
  // The address on the first line, then the token.
  const std::string saved = read_file(login_file()).value_or("");
  const std::string_view login = trim(saved);
  const size_t line_end = std::min(login.find('\n'), login.size());

  std::string server = server_.empty() ? environment_.get("KERNWIRE_SERVER") : server_;
  if (server.empty()) server = trim(login.substr(0, line_end));
  internal::Endpoint endpoint;
  if (server.empty() || server == "local") {
    endpoint.set_socket_path(runtime_directory(environment_) /
                             ("collector-" + short_digest(local_store().native())));
    return endpoint;
  }
  endpoint.set_address(normalise_addresses(valid_utf8(server)));
  // Safe to offer at any address: a token is sent only to the collector that it pins.
  const std::string token = environment_.get("KERNWIRE_TOKEN");
  endpoint.set_token(valid_utf8(token.empty() ? login.substr(line_end) : token));
  return endpoint;
}

bool Settings::names_a_collector() const {
  return !server_.empty() || !environment_.get("KERNWIRE_SERVER").empty() ||
         !trim(read_file(login_file()).value_or("")).empty();
}

void Settings::save_login(const internal::Endpoint& login) const {
  make_directories(login_file().parent_path());
  write_file_atomically(login_file(), login.address() + "\n" + login.token() + "\n");
}

bool Settings::forget_login() const {
  return fs::remove(login_file());
}

}  // namespace kernwire::cli
