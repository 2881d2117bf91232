#pragma once

#include <map>
#include <string>
#include <vector>

#include "common/cuda/cupti_versions.h"
#include "common/os/host.h"

namespace kernwire::agent {

class Inspector;

struct CuptiChoice {
  std::string path;  // empty if none can be used
  int64_t version = 0;
  std::vector<std::string> rejected;  // "PATH: why" for each one tried before it
  std::vector<std::string> searched;  // folders
};

// Chooses a libcupti for a process that has not loaded its own: the user's choice, then the one
// that came with the program's CUDA runtime or environment, then the host's newest, then a wheel
// of the `python3` on the PATH. The first that passes its check wins. Not thread-safe.
class CuptiFinder {
 public:
  // With `for_counters`, it skips libraries that are too old for counters, if a newer one works. It
  // looks for the host's toolkits under `root`.
  explicit CuptiFinder(const Inspector& inspector, bool for_counters = false, fs::path root = "/")
      : inspector_(inspector), for_counters_(for_counters), root_(std::move(root)) {}

  // `cudart` is the path of the process's CUDA runtime, if it has loaded one.
  const CuptiChoice& choose(const Environment& environment, const fs::path& cudart,
                            const fs::path& executable = {});

 private:
  const Inspector& inspector_;
  const bool for_counters_;
  const fs::path root_;
  std::map<std::vector<std::string>, CuptiChoice> choices_;
};

}  // namespace kernwire::agent
