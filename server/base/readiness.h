#pragma once

#include <string>

namespace kernwire::server {

struct Readiness {
  // Why this collector can't store records or read them back. Empty if it can. It holds no secret.
  std::string trouble;
  // Whether a load balancer should send clients elsewhere. Trouble alone is not enough: a collector
  // with trouble can still cancel runs, remove sessions to make room and name the cause, which is
  // better than no collector.
  bool should_be_avoided = false;
};

}  // namespace kernwire::server
