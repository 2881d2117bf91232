#pragma once

#include <map>

#include "cli/export/trace_writer.h"

namespace kernwire::cli {

// The small tables that come before a timeline's events.
class SessionFacts {
 public:
  struct Process {
    std::string host;
    std::optional<int64_t> pid, rank, world_size;
    std::string command;
    std::map<int64_t, std::string> thread_names, stream_names;
  };

  // Passes over other tables.
  void add(const v1::ExportPart& part);

  // Viewers refuse negative times. If there are any, every time is shifted by this much.
  int64_t shift_ns() const { return shift_ns_; }
  const Process& process(int64_t number) { return processes_[number]; }
  // For a file that holds the processes of one rank, or else all.
  TraceInfo trace_info(std::optional<int64_t> rank) const;
  // Empty if it is not known.
  std::string device_name(const std::string& host, int64_t index) const;

 private:
  void add_processes(const v1::ExportPart& part);
  void add_devices(const v1::ExportPart& part);
  void add_names(const v1::ExportPart& part, std::string_view id_column,
                 std::map<int64_t, std::string> Process::* names);

  int64_t origin_ns_ = 0;
  int64_t shift_ns_ = 0;
  std::map<int64_t, Process> processes_;
  std::map<std::pair<std::string, int64_t>, TraceInfo::Device> devices_;
};

}  // namespace kernwire::cli
