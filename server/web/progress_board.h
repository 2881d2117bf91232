#pragma once

#include <map>
#include <mutex>
#include <optional>

#include "server/web/json.h"

namespace kernwire::web {

// How far each running call has come in making summaries. An HTTP reply comes all at once, so the
// page asks for this with a second call. Thread-safe.
class ProgressBoard {
 public:
  // Returns a sink that notes progress under `name`, and passes all other parts to `sink`. The
  // note is gone once that sink is.
  TableSink watch(const std::string& name, TableSink sink);
  std::optional<double> share_of(const std::string& name);

 private:
  void note(const std::string& name, std::optional<double> share);

  std::mutex mutex_;
  std::map<std::string, double> shares_;
};

}  // namespace kernwire::web
