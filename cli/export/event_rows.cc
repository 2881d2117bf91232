#include "cli/export/event_rows.h"

#include <fmt/format.h>

#include <cctype>

namespace kernwire::cli {
namespace {

constexpr auto kArguments = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"device", "device"},
    {"context", "context"},
    {"stream", "stream"},
    {"correlation", "correlation"},
    {"graph id", "graph"},
    {"graph node id", "graph_node"},
    {"registers per thread", "registers"},
    {"shared memory", "shared_bytes"},
    {"static shared memory", "static_shared_bytes"},
    {"dynamic shared memory", "dynamic_shared_bytes"},
    {"bytes", "bytes"},
    {"wait_on_cuda_event_id", "event"},
    {"wait_on_stream", "waited_stream"},
    {"wait_on_cuda_event_record_corr_id", "waited_correlation"},
    {"result", "result"},
    {"domain", "domain"},
});

// "device_static" as "Device Static".
std::string title(std::optional<std::string_view> words) {
  std::string text(words.value_or("unknown"));
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '_') text[i] = ' ';
    if (i == 0 || text[i - 1] == ' ')
      text[i] = static_cast<char>(std::toupper(static_cast<unsigned char>(text[i])));
  }
  return text;
}

std::string_view range_category(std::optional<std::string_view> kind) {
  if (kind == "operator") return "cpu_op";
  if (kind == "python") return "python_function";
  return "user_annotation";
}

std::string sync_name(std::optional<std::string_view> kind) {
  return kind == "stream_wait_event" ? title(kind) : title(kind) + " Sync";
}

bool is_driver_call(std::string_view name) {
  return name.size() > 2 && name.starts_with("cu") && name[2] >= 'A' && name[2] <= 'Z';
}

void add_size(Event& event, std::string_view name, const std::array<Field, 3>& size, int row) {
  if (size[0].is_null(row)) return;
  std::array<int64_t, 3> values{};
  for (size_t i = 0; i < values.size(); ++i) values[i] = size[i].integer(row).value_or(1);
  event.arguments.push_back({name, values});
}

}  // namespace

EventRows::EventRows(const v1::ExportPart& part)
    : type(part, "type"),
      start(part, "start_ns"),
      duration(part, "duration_ns"),
      unfinished(part, "unfinished"),
      thread(part, "thread"),
      device(part, "device"),
      stream(part, "stream"),
      correlation(part, "correlation"),
      launches(part, "launches"),
      name_(part, "name"),
      kind_(part, "kind"),
      direction_(part, "direction"),
      source_kind_(part, "source_kind"),
      destination_kind_(part, "destination_kind"),
      memory_kind_(part, "memory_kind"),
      bytes_(part, "bytes"),
      address_(part, "address"),
      held_bytes_(part, "held_bytes"),
      reserved_bytes_(part, "reserved_bytes"),
      occupancy_(part, "occupancy"),
      estimated_occupancy_(part, "estimated_occupancy"),
      grid_{{{part, "grid_x"}, {part, "grid_y"}, {part, "grid_z"}}},
      block_{{{part, "block_x"}, {part, "block_y"}, {part, "block_z"}}} {
  for (const auto& [name, column] : kArguments) arguments_.emplace_back(name, Field(part, column));
}

void EventRows::describe(int row, Event& event) {
  event.name = name_.text(row).value_or("");
  event.arguments.clear();
  const auto what = type.text(row);
  if (what == "allocation" || (what == "mark" && !bytes_.is_null(row))) {
    return describe_memory(row, event);
  }
  for (const auto& [name, field] : arguments_) {
    if (const auto text = field.text(row)) {
      event.arguments.push_back({name, *text});
    } else if (const auto value = field.integer(row)) {
      event.arguments.push_back({name, *value});
    }
  }
  // Without these, readers take the track's id for the stream or the device.
  if (what != "api_call" && what != "range" && what != "mark") {
    if (device.is_null(row)) event.arguments.push_back({"device", int64_t{-1}});
    if (stream.is_null(row)) event.arguments.push_back({"stream", int64_t{-1}});
  }
  if (what == "kernel") {
    describe_kernel(row, event);
  } else if (what == "api_call") {
    event.category = is_driver_call(event.name) ? "cuda_driver" : "cuda_runtime";
  } else if (what == "range") {
    event.category = range_category(kind_.text(row));
  } else if (what == "mark") {
    event.category = "cpu_instant_event";
  } else if (what == "sync") {
    event.category = "cuda_sync";
    event.name = made_name_ = sync_name(kind_.text(row));
    event.arguments.push_back({"cuda_sync_kind", event.name});
  } else {
    describe_transfer(row, event);
  }
}

void EventRows::describe_kernel(int row, Event& event) const {
  event.category = "kernel";
  add_size(event, "grid", grid_, row);
  add_size(event, "block", block_, row);
  if (const auto share = occupancy_.real(row))
    event.arguments.push_back({"theoretical occupancy %", *share * 100});
  if (const auto share = estimated_occupancy_.real(row))
    event.arguments.push_back({"est. achieved occupancy %", *share * 100});
}

// PyTorch's `[memory]` or `[OutOfMemory]`.
void EventRows::describe_memory(int row, Event& event) const {
  event.category = "cpu_instant_event";
  const auto add = [&](std::string_view name, std::optional<int64_t> value) {
    if (value) event.arguments.push_back({name, *value});
  };
  add("Device Type", device.is_null(row) ? 0 : 1);
  add("Device Id", device.integer(row).value_or(-1));
  add("Addr", address_.integer(row));
  add("Bytes", bytes_.integer(row));
  add("Total Allocated", held_bytes_.integer(row));
  add("Total Reserved", reserved_bytes_.integer(row));
}

void EventRows::describe_transfer(int row, Event& event) {
  if (type.text(row) == "memset") {
    event.category = "gpu_memset";
    made_name_ = fmt::format("Memset ({})", title(memory_kind_.text(row)));
  } else {
    event.category = "gpu_memcpy";
    made_name_ = fmt::format("Memcpy {} ({} -> {})", direction_.text(row).value_or("Unknown"),
                             title(source_kind_.text(row)), title(destination_kind_.text(row)));
  }
  event.name = made_name_;
  const auto bytes = bytes_.integer(row);
  if (const int64_t nanoseconds = duration.integer(row).value_or(0); bytes && nanoseconds > 0) {
    event.arguments.push_back({"memory bandwidth (GB/s)",
                               static_cast<double>(*bytes) / static_cast<double>(nanoseconds)});
  }
}

}  // namespace kernwire::cli
