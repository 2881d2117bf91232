#include "common/import/formats/kineto_memory.h"

#include <fmt/format.h>

#include "common/schema/notes.h"
#include "common/values/units.h"

namespace kernwire::readers {

bool KinetoMemory::add(const KinetoEvent& event, int64_t process) {
  const bool is_change = equals_any_case(event.name, "[memory]");
  if (!is_change && event.name != "[OutOfMemory]") return false;
  const auto bytes = scaled_integer(member(event.args, "Bytes"));
  if (!bytes || *bytes == INT64_MIN) return false;
  const bool is_host = event.count("Device Type") == 0 || event.count("Device Id") == kNull;
  const LaneKey lane{process, is_host ? kNull : event.count("Device Id")};
  // The host's totals are no use: they lack older tensors, and keep those freed during a pause.
  if (!is_host) add_totals(event, lane);
  if (!is_change) {
    add_refusal(event, lane, std::abs(*bytes));
    return false;
  }
  writer_.add_allocation(event.span.start, lane,
                         {.operation = writer_.name(*bytes < 0 ? "free" : "allocate"),
                          .address = event.count("Addr"),
                          .bytes = std::abs(*bytes),
                          .memory_kind = writer_.name(is_host ? "pageable" : "device")});
  return true;
}

void KinetoMemory::add_totals(const KinetoEvent& event, const LaneKey& lane) {
  const int64_t allocated = event.count("Total Allocated");
  const int64_t reserved = event.count("Total Reserved");
  // An allocator that keeps no totals gives zeros.
  if (allocated == 0 && reserved == 0) return;
  for (const auto& [metric, bytes] : {std::pair{"allocator_allocated_bytes", allocated},
                                      {"allocator_reserved_bytes", reserved}}) {
    if (bytes == kNull) continue;
    writer_.add_sample(event.span.start, lane, {writer_.name(metric), static_cast<double>(bytes)});
  }
}

void KinetoMemory::add_refusal(const KinetoEvent& event, const LaneKey& lane, int64_t bytes) {
  writer_.add_sample(event.span.start, lane,
                     {writer_.name("allocator_refused_bytes"), static_cast<double>(bytes)});
  ++refusals_;
  if (event.span.start < last_refusal_.time) return;
  last_refusal_ = {event.span.start, lane.device, bytes, event.count("Total Allocated"),
                   event.count("Total Reserved")};
}

void KinetoMemory::finish() {
  if (refusals_ == 0) return;
  const auto& [time, device, bytes, allocated, reserved] = last_refusal_;
  const bool is_host = device == kNull;
  const std::string request = fmt::format("{} on {}", format_size(bytes),
                                          is_host ? "the host" : fmt::format("GPU {}", device));
  std::string message = refusals_ == 1
                            ? fmt::format("A request for {} failed for lack of memory.", request)
                            : fmt::format("{} failed for lack of memory. The last was for {}.",
                                          counted(refusals_, "request"), request);
  const bool has_totals = !is_host && allocated != kNull && reserved >= allocated;
  if (has_totals) {
    message += fmt::format(" Tensors then held {}, and PyTorch had reserved {}.",
                           format_size(allocated), format_size(reserved));
  }
  message += has_totals && bytes <= reserved - allocated
                 ? " The unused part was large enough, so it may be fragmented. Try "
                   "PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True."
                 : " Use less memory, as with a smaller batch or activation checkpointing.";
  writer_.note(notes::kOutOfMemory, message);
}

}  // namespace kernwire::readers
