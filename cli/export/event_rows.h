#pragma once

#include "cli/export/trace_writer.h"

namespace kernwire::cli {

// A part of the table `events`, which must outlive this.
class EventRows {
 public:
  explicit EventRows(const v1::ExportPart& part);

  // Sets the category, name and arguments, which last until the next call.
  void describe(int row, Event& event);

  const Field type, start, duration, unfinished, thread, device, stream, correlation, launches;

 private:
  void describe_kernel(int row, Event& event) const;
  void describe_transfer(int row, Event& event);
  void describe_memory(int row, Event& event) const;

  const Field name_, kind_, direction_, source_kind_, destination_kind_, memory_kind_, bytes_;
  const Field address_, held_bytes_, reserved_bytes_;
  const Field occupancy_, estimated_occupancy_;
  const std::array<Field, 3> grid_, block_;
  // The columns that are copied unchanged into an event's arguments, each with its argument's name.
  std::vector<std::pair<std::string_view, Field>> arguments_;
  std::string made_name_;
};

}  // namespace kernwire::cli
