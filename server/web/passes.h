#pragma once

#include <memory>
#include <optional>
#include <string>

#include "server/store/sql_database.h"

namespace kernwire::web {

// Passes are random secrets, each of which stands for a caller's Authorization header. The header
// is checked again at each use, so a pass has its owner's role and ends with their token.
// Thread-safe.
class Passes {
 public:
  static constexpr size_t kSecretBytes = 16;
  // Beyond this, a caller's least used pass ends.
  static constexpr int64_t kMostForEachCaller = 256;

  virtual ~Passes() = default;

  virtual std::string issue(const std::string& authorization) = 0;
  // The header, if the pass is good. Its lifetime begins anew.
  virtual std::optional<std::string> use(const std::string& secret) = 0;
  // The same, and the pass ends.
  virtual std::optional<std::string> spend(const std::string& secret) = 0;
};

std::unique_ptr<Passes> passes_in_memory(int64_t lifetime_ns);
// Passes that work at every collector of a pool. The catalogue stores each header encrypted with
// the pass's secret, and never stores the secret. The methods throw Error.
std::unique_ptr<Passes> passes_in_catalogue(server::SqlDatabase& db, std::string kind,
                                            int64_t lifetime_ns);

}  // namespace kernwire::web
