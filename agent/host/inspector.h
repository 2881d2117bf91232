#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "common/os/spawn.h"
#include "kernwire/v1/session.pb.h"

namespace kernwire::agent {

struct DriverCheck {
  enum class Verdict { kUsable, kNoDriver, kNoGpu, kUnknown };
  Verdict verdict = Verdict::kUnknown;
  std::string detail;
};

struct CuptiCheck {
  std::optional<int64_t> version;  // if it can be used
  std::string fault;
};

// Asks NVIDIA's libraries questions in throwaway processes, since they can crash or hang. These
// run as the program does: as its user, with its environment. Thread-safe.
class Inspector {
 public:
  Inspector(fs::path helper, Environment environment, std::optional<Account> account,
            std::string cwd = {});

  // The environment that the program starts with.
  const Environment& environment() const { return options_.environment; }

  // As nvidia-smi numbers them. Empty without NVML.
  std::vector<v1::Gpu> list_gpus() const;
  // `overrides` are KEY=VALUE entries.
  DriverCheck check_driver(const std::vector<std::string>& overrides = {}) const;
  CuptiCheck check_cupti(const fs::path& library, const std::vector<std::string>& overrides) const;
  // The helper's lines; see answer_about_counters() in helper/jobs.h.
  std::vector<std::string> check_counters(const fs::path& program,
                                          const std::vector<std::string>& names) const;
  // The libraries that `program` needs and the loader can't find.
  std::vector<std::string> missing_libraries(const fs::path& program) const;
  // The folders from which that Python imports.
  std::vector<std::string> python_folders(const fs::path& python,
                                          const std::vector<std::string>& overrides) const;
  // The options to spawn the helper with, for a caller that runs it itself.
  SpawnOptions helper_job(const std::vector<std::string>& arguments) const;

 private:
  // The lines that it printed before it ended, or its time was up.
  std::vector<std::string> run(std::vector<std::string> argv, std::chrono::seconds patience,
                               const std::vector<std::string>& overrides = {}) const;

  fs::path helper_;
  SpawnOptions options_;
};

}  // namespace kernwire::agent
