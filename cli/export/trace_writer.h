// What the two timeline formats have in common. Names follow PyTorch's traces, which many tools
// read.
#pragma once

#include <array>
#include <variant>

#include "cli/export/exporter.h"
#include "cli/export/rows.h"

namespace kernwire::cli {

struct TraceInfo {
  int64_t base_time_ns = 0;  // time 0, since 1970
  std::optional<int64_t> rank;
  std::optional<int64_t> world_size;
  struct Device {
    int64_t index = 0;
    std::optional<std::string> name;
    std::vector<std::pair<std::string_view, int64_t>> properties;
  };
  std::vector<Device> devices;
};

// Two slices on one track either nest or do not overlap.
struct Track {
  uint64_t id = 0;  // from 1 within a file
  int32_t pid = 0;  // of its group
  int64_t tid = 0;
  bool is_thread = false;
  std::string name;
};

struct Argument {
  std::string_view name;
  std::variant<int64_t, double, std::string_view, std::array<int64_t, 3>> value;
};

struct Event {
  std::string_view category;
  std::string_view name;
  const Track* track = nullptr;
  int64_t start_ns = 0;                // never negative
  std::optional<int64_t> duration_ns;  // none for an instant, or if it is unfinished
  bool is_unfinished = false;
  std::vector<Argument> arguments;

  // A launch call begins the flows numbered first_flow and on, one for each piece of its work.
  uint64_t first_flow = 0;
  uint64_t flows = 0;
  // Each piece of that work ends one flow.
  struct Arrow {
    uint64_t flow;
    const Track* track;
    int64_t start_ns;
  };
  std::optional<Arrow> arrow;
};

// Gets each file's events in order of time within a process.
class TraceWriter {
 public:
  virtual ~TraceWriter() = default;
  virtual void begin(const TraceInfo& info) = 0;
  // A process's threads, or its streams on one GPU.
  virtual void add_group(int32_t pid, const std::string& name) = 0;
  virtual void add_track(const Track& track) = 0;
  virtual void add_event(const Event& event) = 0;
  virtual void end() = 0;
};

// In a folder it writes a file for each rank.
std::unique_ptr<Exporter> make_timeline_exporter(Output& output, std::string extension,
                                                 std::unique_ptr<TraceWriter> writer);

}  // namespace kernwire::cli
