// A manifest tells a reader who has only the bucket which of a session's files count.
// docs/formats.md specifies it.
#pragma once

#include "server/store/store.h"

namespace kernwire::server {

inline std::string manifest_key(const std::string& session) {
  return "manifests/session=" + session + "/manifest.json";
}

// Of a snapshot's one session.
std::string manifest_of(const Snapshot& snapshot);

}  // namespace kernwire::server
