#pragma once

#include "server/store/store.h"

namespace kernwire::server {

// What only the collector can tell of a session. Its agents' notes are among its records.
std::vector<v1::Note> session_notes(const SessionRecord& session, const Alignment& alignment);

}  // namespace kernwire::server
