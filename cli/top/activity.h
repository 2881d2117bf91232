#pragma once

#include "cli/collector/client.h"

namespace kernwire::cli {

// What a session did in one short stretch of time, as the tables `session`, `gpus` and `kernels`,
// and what it has begun and not ended, as `open_now`.
struct Activity {
  bool is_running() const { return session.text(session.rows.at(0), "state") == "running"; }

  Table session, gpus, kernels, open_now;
  bool has_ended = false;  // an interrupted session may not have ended, since its agent can return
};

// Reads the latest stretch, or the last that has GPU work once the session has ended. Only the
// records near it are read, however long the session. Throws Error.
class ActivityReader {
 public:
  ActivityReader(Client& client, const std::string& session, int64_t window_ns)
      : client_(client), session_(client.get_session(session).id()), window_ns_(window_ns) {}

  Activity read();

 private:
  int64_t end_of_window(const v1::Session& session);

  Client& client_;
  const std::string session_;
  const int64_t window_ns_;
  std::optional<int64_t> clock_offset_ns_;
};

}  // namespace kernwire::cli
