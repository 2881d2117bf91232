#include "common/import/formats/kineto_gpu.h"

#include <algorithm>

#include "common/text/text.h"

namespace kernwire::readers {
namespace {

// CUPTI's "none" is -1 in 32 bits.
int64_t id_or_null(int64_t id) {
  return id == std::numeric_limits<uint32_t>::max() ? kNull : id;
}

const Name* name_or_null(SourceWriter& writer, std::string_view text) {
  return text.empty() ? nullptr : writer.name(text);
}

// "Device Static" is "device_static".
const Name* keyword(SourceWriter& writer, std::string_view text) {
  std::string word(trim(text));
  for (char& c : word)
    c = c == ' ' ? '_' : static_cast<char>(std::tolower(static_cast<uint8_t>(c)));
  return word == "unknown" ? nullptr : name_or_null(writer, word);
}

std::string_view in_brackets(std::string_view name) {
  const size_t open = name.find('(');
  if (open == std::string::npos || !name.ends_with(')')) return {};
  return name.substr(open + 1, name.size() - open - 2);
}

std::array<int64_t, 3> dimensions(const JsonValue* list) {
  std::array<int64_t, 3> sizes = {kNull, kNull, kNull};
  if (list == nullptr || !list->is_array()) return sizes;
  auto item = list->begin();
  for (size_t i = 0; i < sizes.size() && item != list->end(); ++i, ++item) {
    if (const auto size = scaled_integer(&*item); size > 0) sizes[i] = *size;
  }
  return sizes;
}

// By the names of PyTorch's scalar types.
int64_t element_bytes(std::string_view type) {
  constexpr std::pair<std::string_view, int64_t> kSizes[] = {
      {"Float", 4},  {"BFloat16", 2},    {"Half", 2},         {"Double", 8},
      {"Long", 8},   {"Int", 4},         {"Short", 2},        {"Byte", 1},
      {"Char", 1},   {"Bool", 1},        {"UInt16", 2},       {"UInt32", 4},
      {"UInt64", 8}, {"ComplexHalf", 4}, {"ComplexFloat", 8}, {"ComplexDouble", 16}};
  for (const auto& [name, bytes] : kSizes) {
    if (equals_any_case(type, name)) return bytes;
  }
  return type.starts_with("Float8") ? 1 : kNull;
}

// Most versions write the list inside a string.
std::string list_text(const JsonValue* list) {
  if (list == nullptr || !list->is_array()) return std::string(text_of(list));
  std::string text = "[";
  for (const JsonValue& item : *list)
    text.append(text.size() > 1 ? ", " : "").append(text_of(&item));
  return text + "]";
}

void add_collective(const KinetoEvent& event, const GpuWork& work, SourceWriter& writer) {
  const std::string_view operation = event.text("Collective name");
  if (operation.empty()) return;
  const int64_t elements = std::max(event.count("In msg nelems"), event.count("Out msg nelems"));
  const int64_t size = element_bytes(event.text("dtype"));
  int64_t bytes = kNull;
  if (elements == kNull || size == kNull || __builtin_mul_overflow(elements, size, &bytes))
    bytes = kNull;
  const std::string_view group = event.text("Process Group Name");
  writer.add_collective(
      work,
      {.operation = writer.name(operation),
       .bytes = bytes,
       .data_type = name_or_null(writer, event.text("dtype")),
       .group_name = name_or_null(writer, group.empty() ? event.text("Process Group ID") : group),
       .group_description = name_or_null(writer, event.text("Process Group Description")),
       .group_size = event.count("Group size"),
       .group_ranks = name_or_null(writer, list_text(member(event.args, "Process Group Ranks"))),
       .sequence = event.count("Seq")});
}

// From "Memcpy HtoD (Pageable -> Device)", or from one of ROCm's names.
std::string_view direction_of(std::string_view name) {
  constexpr std::pair<std::string_view, std::string_view> kRocmNames[] = {
      {"CopyHostToDevice", "HtoD"},
      {"CopyDeviceToHost", "DtoH"},
      {"CopyDeviceToDevice", "DtoD"},
      {"CopyHostToHost", "HtoH"},
      {"MEMORY_COPY_HOST_TO_DEVICE", "HtoD"},
      {"MEMORY_COPY_DEVICE_TO_HOST", "DtoH"},
      {"MEMORY_COPY_DEVICE_TO_DEVICE", "DtoD"},
      {"MEMORY_COPY_HOST_TO_HOST", "HtoH"}};
  for (const auto& [rocm_name, direction] : kRocmNames) {
    if (name.starts_with(rocm_name)) return direction;
  }
  const std::string_view word = name.substr(name.find(' ') + 1, 4);
  for (const std::string_view direction :
       {"HtoD", "DtoH", "DtoD", "PtoP", "HtoH", "HtoA", "AtoH", "AtoA", "AtoD", "DtoA"}) {
    if (equals_any_case(word, direction)) return direction;
  }
  return {};
}

// ROCm copies and fills with kernels of its own, and 7.1 lists every copy as a kernel.
bool is_rocm_copy(std::string_view kernel) {
  return kernel.starts_with("MEMORY_COPY_") || kernel.starts_with("__amd_rocclr_copy");
}

bool is_rocm_fill(std::string_view kernel) {
  return kernel.starts_with("__amd_rocclr_fill");
}

}  // namespace

GpuWork gpu_work_of(const KinetoEvent& event, int64_t process) {
  LaneKey lane{process, event.count("device"), event.count("context"), event.count("stream")};
  if (member(event.args, "device") == nullptr) {
    lane.device = scaled_integer(event.pid).value_or(kNull);
  }
  if (member(event.args, "stream") == nullptr) {
    const std::string_view track = trim(text_of(event.tid));  // "7" or "stream 7"
    lane.stream = parse_integer(track.substr(track.rfind(' ') + 1)).value_or(kNull);
  }
  lane.stream = id_or_null(lane.stream);
  GpuWork work{event.span, lane, event.count("correlation")};
  // Work outside a graph has 0 for both.
  if (const int64_t graph = event.count("graph id"); graph > 0) {
    work.graph = graph;
    work.graph_node = event.count("graph node id");
  }
  return work;
}

void add_kineto_kernel(const KinetoEvent& event, const GpuWork& work, SourceWriter& writer) {
  if (is_rocm_copy(event.name)) return add_kineto_memcpy(event, work, writer);
  if (is_rocm_fill(event.name)) return writer.add_memset(work, event.count("bytes"));
  constexpr int kPercentToMillionths = 4;
  writer.add_kernel(
      work, *writer.name(event.name),
      {.grid = dimensions(member(event.args, "grid")),
       .block = dimensions(member(event.args, "block")),
       .registers = event.count("registers per thread"),
       .shared_bytes = event.count("shared memory"),
       .estimated_occupancy_ppm = event.count("est. achieved occupancy %", kPercentToMillionths)});
  add_collective(event, work, writer);
}

void add_kineto_memcpy(const KinetoEvent& event, const GpuWork& work, SourceWriter& writer) {
  Copy copy{name_or_null(writer, direction_of(event.name)), event.count("bytes")};
  const std::string_view kinds = in_brackets(event.name);
  if (const size_t arrow = kinds.find("->"); arrow != std::string::npos) {
    copy.source_kind = keyword(writer, kinds.substr(0, arrow));
    copy.destination_kind = keyword(writer, kinds.substr(arrow + 2));
  }
  GpuWork placed = work;
  // A copy between two GPUs names where it ran in other words.
  if (const int64_t device = event.count("inDevice"); device != kNull) placed.lane.device = device;
  if (placed.lane.context == kNull) placed.lane.context = event.count("inContext");
  writer.add_memcpy(placed, copy);
}

void add_kineto_memset(const KinetoEvent& event, const GpuWork& work, SourceWriter& writer) {
  writer.add_memset(work, event.count("bytes"), keyword(writer, in_brackets(event.name)));
}

void add_kineto_sync(const KinetoEvent& event, const GpuWork& work, SourceWriter& writer) {
  std::string_view kind = event.text("cuda_sync_kind");
  if (kind.empty()) kind = event.name;
  if (const size_t space = kind.rfind(' ');
      space != std::string::npos && equals_any_case(kind.substr(space), " Sync")) {
    kind = kind.substr(0, space);
  }
  writer.add_sync(work, keyword(writer, kind), id_or_null(event.count("wait_on_cuda_event_id")),
                  {id_or_null(event.count("wait_on_stream")),
                   id_or_null(event.count("wait_on_cuda_event_record_corr_id"))});
}

void add_kineto_counters(const KinetoEvent& event, GpuWork work, int64_t launch,
                         SourceWriter& writer) {
  if (event.args == nullptr || !event.args->is_object()) return;
  // Kineto makes up these events' times and stream.
  work.span = {};
  work.lane.stream = kNull;
  const Name& kernel = *writer.name(event.name);
  for (const JsonValue& argument : *event.args) {
    const std::string_view metric = argument.key();
    const auto value = real_of(&argument);
    if (!value || metric == "correlation" || metric.find(' ') != std::string::npos) continue;
    writer.add_counter(work, launch, kernel, {}, {writer.name(metric), *value});
  }
}

}  // namespace kernwire::readers
