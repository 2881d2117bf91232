#pragma once

#include "cli/collector/settings.h"

namespace kernwire::cli {

// A local collector with its own empty store, for data that must not stay in the user's store. It
// starts on demand. The collector and its store are removed with this object, or when this process
// ends in any way.
class TemporaryCollector {
 public:
  explicit TemporaryCollector(const Settings& settings);
  TemporaryCollector(const TemporaryCollector&) = delete;
  ~TemporaryCollector();

  // For a Client that is to reach it.
  const Settings& settings() const { return settings_; }

 private:
  const Settings settings_;
};

}  // namespace kernwire::cli
