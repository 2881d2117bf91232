#include <sys/stat.h>

#include "agent/daemon/daemon.h"
#include "agent/run/foreground.h"
#include "agent/ssh/guest.h"
#include "common/launch/run_spec.h"
#include "common/options/command_line.h"
#include "common/os/ids.h"
#include "common/os/signals.h"
#include "common/os/spawn.h"
#include "common/records/batch_codec.h"
#include "common/rpc/connection.h"
#include "common/rpc/grpc_threads.h"
#include "common/rpc/token.h"
#include "common/text/text.h"

namespace kernwire::agent {
namespace {

constexpr const char* kProgram = "kernwire-agent";

void check_account(const std::string& user) {
  if (user.empty() && geteuid() == 0) {
    throw UsageError(
        "started as root, the agent must be told which user runs the programs. Add --user USER.");
  }
  const uid_t uid = user.empty() ? geteuid() : Account::look_up(user).uid;
  if (uid != geteuid() && geteuid() != 0) {
    throw UsageError(
        "only root can run programs as another user. Leave out --user, or start as root.");
  }
}

// A program that runs as the agent's own user can read the agent's memory and credential. One that
// runs as another user may still be able to read the token file.
bool can_read_token(const std::string& user, const std::string& token_file) {
  if (user.empty()) return true;
  const Account account = Account::look_up(user);
  if (account.uid == geteuid()) return true;
  struct stat file{};
  if (stat(token_file.c_str(), &file) != 0) return false;
  const bool in_group =
      file.st_gid == account.gid || std::ranges::count(account.groups, file.st_gid) > 0;
  return file.st_uid == account.uid || (file.st_mode & (in_group ? S_IRGRP : S_IROTH)) != 0;
}

// Not beside the spool, which may be on a disk that is wiped.
fs::path default_state_directory(const Environment& environment) {
  if (const fs::path own = environment.get("KERNWIRE_HOME"); !own.empty()) return own / "agent";
  if (geteuid() == 0) return "/var/lib/kernwire-agent";
  const fs::path home = environment.get("HOME");
  return (home.is_absolute() ? home : fs::path(Account::look_up(user_name()).home)) /
         ".local/state/kernwire";
}

std::string read_token(const std::string& file, const Environment& environment) {
  if (file.empty() && !environment.has("KERNWIRE_TOKEN")) {
    throw UsageError(
        "the agent needs a token. Save the output of `kernwire token create --role agent` "
        "and name that file with --token-file.");
  }
  return Token::parse(file.empty() ? environment.get("KERNWIRE_TOKEN") : read_token_file(file))
      .text();
}

int run(int argc, char** argv) {
  reserve_standard_fds();
  block_write_signals();
  DaemonSettings settings{.name = host_name(), .environment = Environment::current()};
  reuse_memory_between_batches();
  prepare_grpc();
  if (argc == 3 && std::string_view(argv[1]) == "--foreground") {
    return run_foreground(static_cast<int>(parse_integer(argv[2]).value_or(-1)));
  }
  if (argc == 2 && std::string_view(argv[1]) == "--ssh") return serve_ssh(settings.environment);
  if (argc == 2 && std::string_view(argv[1]) == "--print-environment")
    return print_environment(settings.environment);

  CLI::App app("Runs and records programs on this host for a Kernwire collector.", kProgram);
  app.footer(
      "Example:\n  kernwire-agent --server hub:7117 --token-file agent.token --allow-user ada");
  std::string server;
  std::string token_file;
  std::string spool;
  std::string state;
  app.add_option("--server", server,
                 "The collector to connect to; for a pool, several separated by commas")
      ->type_name("HOST:PORT")
      ->join(',')
      ->required();
  app.add_option("--token-file", token_file, "The file that holds a token with the role `agent`")
      ->type_name("FILE");
  app.add_option("--state", state,
                 "Where to keep this host's own token, which the agent gets in exchange for the "
                 "one in --token-file")
      ->type_name("DIR");
  app.add_option("--name", settings.name,
                 "This agent's name for `run --on`; by default, the host name");
  add_pairs_option(app, "--label", settings.labels, "A label for `run --on KEY=VALUE`");
  app.add_option("--spool", spool,
                 "Where records wait until the collector has them; use a local disk")
      ->type_name("DIR");
  add_size_option(app, "--spool-size", settings.spool_bytes,
                  "How much space each run may use in --spool; by default, 4GiB");
  app.add_option("--user", settings.user,
                 "Run programs as this user; required when the agent starts as root");
  LaunchPolicy& policy = settings.policy;
  add_texts_option(app, "--allow-user", policy.users,
                   "Accept launches only from these users; without --user, admins may launch too")
      ->type_name("NAME");
  add_texts_option(app, "--allow-program", policy.programs,
                   "Run only these programs, and refuse launches that have --cwd, --env or --cupti")
      ->type_name("PATH");
  add_pairs_option(app, "--program-env", policy.variables,
                   "Set an environment variable for every program");
  app.add_option("--program-dir", policy.directory,
                 "The programs' working directory; by default, their user's home")
      ->type_name("DIR");
  add_config_option(app);
  if (const auto status = parse_command_line(app, argc, argv)) return *status;

  policy.check();
  check_label("the agent's name", settings.name);
  settings.collector.set_address(normalise_addresses(server));
  settings.collector.set_token(read_token(token_file, settings.environment));
  check_account(settings.user);
  policy.programs_can_read_token = can_read_token(settings.user, token_file);
  settings.state =
      fs::absolute(state.empty() ? default_state_directory(settings.environment) : fs::path(state));
  // Each collector and agent name has its own spool folder, so that nothing is delivered to the
  // wrong place. A single address is used as it was typed, since existing folders are named after
  // that spelling.
  if (server.find(',') != std::string::npos) server = settings.collector.address();
  settings.spool = fs::absolute(spool.empty() ? default_spool_directory(settings.environment) /
                                                    short_digest(server + " " + settings.name)
                                              : fs::path(spool));
  make_directories(settings.spool);
  start_grpc_threads();
  run_daemon(settings);
  return 0;
}

}  // namespace
}  // namespace kernwire::agent

int main(int argc, char** argv) {
  return kernwire::run_main(kernwire::agent::kProgram,
                            [&] { return kernwire::agent::run(argc, argv); });
}
