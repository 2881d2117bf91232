#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <string>

namespace kernwire::web {

// Random secrets that each stand for a caller's own Authorization header. That header is checked
// anew at each use, so a secret has its owner's role, and ends with their token. They are kept
// only in memory. Thread-safe.
class Passes {
 public:
  explicit Passes(int64_t lifetime_ns) : lifetime_ns_(lifetime_ns) {}

  std::string issue(const std::string& authorization);
  // The header, if the pass is good. Its lifetime begins anew.
  std::optional<std::string> use(const std::string& secret);
  // The same, and the pass ends.
  std::optional<std::string> spend(const std::string& secret);

 private:
  struct Pass {
    std::string authorization;
    int64_t used_at = 0;  // monotonic
  };

  bool has_expired(const Pass& pass) const;

  const int64_t lifetime_ns_;
  std::mutex mutex_;
  std::map<std::string, Pass> passes_;  // by the secret's hash, so that timing tells nothing of it
};

}  // namespace kernwire::web
