#pragma once

#include <sys/types.h>

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "common/os/error.h"
#include "common/os/files.h"
#include "common/os/host.h"

namespace kernwire {

struct Account {
  std::string name;
  std::string home;
  uid_t uid = 0;
  gid_t gid = 0;
  std::vector<gid_t> groups;

  // Throws Error if there is no such user.
  static Account look_up(const std::string& name);
};

struct SpawnOptions {
  std::vector<std::string> argv;  // argv[0] is sought on the PATH of `environment`
  Environment environment;
  std::string cwd;
  std::array<int, 3> stdio = {-1, -1, -1};  // -1 inherits
  std::vector<int> keep_fds;                // stay open in the child, under the same numbers
  bool close_other_fds = false;             // even those that we inherited ourselves
  bool new_session = false;
  std::vector<int> ignored_signals;
  std::optional<Account> account;
};

class SpawnError : public Error {
 public:
  enum class Step { kFork, kAccount, kDirectory, kExec };

  SpawnError(Step step, int error_number, const std::string& message)
      : Error(ErrorCode::kPrecondition, message), step(step), error_number(error_number) {}

  Step step;
  int error_number;
};

// Returns once the child has begun its program, with no signal blocked. The caller reaps it.
// Safe while other threads run. Throws SpawnError.
pid_t spawn(const SpawnOptions& options);

// The paths that a search for `program` tries, in order.
std::vector<std::string> program_candidates(const std::string& program,
                                            const Environment& environment);

// Waits for the child, and returns its status as a shell would: 128+N for signal N.
int wait_for_exit(pid_t pid);
int shell_status(int wait_status);

struct Pipe {
  UniqueFd read;
  UniqueFd write;
};
Pipe make_pipe();

// Opens /dev/null on any of descriptors 0 to 2 that is closed, so that none of ours lands there.
void reserve_standard_fds();

// Raises it as far as we may. Children inherit it.
void raise_open_file_limit();

}  // namespace kernwire
