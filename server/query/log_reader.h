#pragma once

#include <functional>
#include <map>

#include "server/store/store.h"

namespace kernwire::server {

// Reads a session's output in order, going on each time from where it stopped.
class LogReader {
 public:
  LogReader(Store& store, const google::protobuf::Map<std::string, uint64_t>& already_seen)
      : store_(store), seen_(already_seen.begin(), already_seen.end()) {}

  void read_new(const Snapshot& snapshot, const std::function<void(const v1::LogsReply&)>& emit);

 private:
  void read_file(const std::string& source, const fs::path& path, uint64_t bytes,
                 const std::function<void(const v1::LogsReply&)>& emit);

  Store& store_;
  std::map<std::string, uint64_t> seen_;
  std::map<std::string, std::pair<fs::path, uint64_t>> positions_;  // by source
};

}  // namespace kernwire::server
