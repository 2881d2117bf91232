#pragma once

#include <cstdint>
#include <string>

namespace kernwire::cli {

// A job, as one of its tasks sees it.
struct FoundJob {
  std::string key;  // the same in all of its tasks, and in no other job that runs meanwhile
  int64_t task = 0;
  int64_t tasks = 0;  // 0 if that is not known
  bool key_recurs = true;
  bool may_span_hosts = true;
};

}  // namespace kernwire::cli
