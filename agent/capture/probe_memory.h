#pragma once

#include <functional>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "agent/probe/layout.h"
#include "common/os/files.h"
#include "kernwire/v1/run.pb.h"

namespace kernwire::agent {

// The agent's side of one process's shared memory (see probe/layout.h). The program can write
// anything there, so this copies bytes out before anyone looks at them.
class ProbeMemory {
 public:
  struct Piece {
    uint32_t writer;
    uint32_t thread;
    std::string_view records;
    bool last;  // this is the writer's last piece
  };

  // Throws Error.
  ProbeMemory(size_t bytes, const v1::RunSpec& run, bool recording);
  ProbeMemory(const ProbeMemory&) = delete;
  ~ProbeMemory();

  // To be sent to the probe, and then closed.
  UniqueFd open_for_probe() const;
  // Whether the probe's mapping still exists. It outlives a socket that a daemon has closed.
  bool probe_has_it_mapped() const;
  probe::Header& header() const { return region_.header(); }
  size_t size() const { return probe::Region::size_for(region_.chunk_count); }

  // Passes a bounded amount of new bytes to `consume`, in order for each writer. True if more is
  // waiting.
  bool drain(const std::function<void(const Piece&)>& consume);
  // Gives back the pages that a past backlog touched.
  void trim();

 private:
  struct Found {
    uint32_t index, writer, sequence, state, committed;
  };
  struct Cursor {
    uint32_t sequence = 0;
    uint32_t consumed = 0;
  };

  std::vector<Found> find_chunks(bool of_control) const;
  bool read_chunks(const std::vector<Found>& chunks,
                   const std::function<void(const Piece&)>& consume);
  void release(uint32_t index);

  UniqueFd memfd_;
  probe::Region region_;
  std::unordered_map<uint32_t, Cursor> cursors_;
  std::vector<bool> resident_;
  std::vector<char> copy_;
};

}  // namespace kernwire::agent
