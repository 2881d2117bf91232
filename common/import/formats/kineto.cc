#include "common/import/formats/kineto.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/import/formats/chrome_events.h"
#include "common/import/formats/json_stream.h"
#include "common/import/formats/task_queue.h"

namespace kernwire::readers {
namespace {

bool mentions(std::string_view text, std::initializer_list<std::string_view> keys) {
  for (size_t at = 0; (at = text.find('"', at)) != std::string::npos;) {
    const std::string_view rest = text.substr(++at);
    for (const std::string_view key : keys) {
      if (equals_any_case(rest.substr(0, key.size()), key) &&
          rest.substr(key.size()).starts_with('"'))
        return true;
    }
  }
  return false;
}

void read_device(const JsonValue& properties, int64_t position, SourceWriter& writer) {
  using Device = v1::Device;
  constexpr std::pair<std::string_view, void (Device::*)(int64_t)> kNumbers[] = {
      {"totalGlobalMem", &Device::set_memory_bytes},
      {"numSms", &Device::set_sm_count},
      {"warpSize", &Device::set_warp_size},
      {"maxThreadsPerBlock", &Device::set_max_threads_per_block},
      {"maxThreadsPerMultiprocessor", &Device::set_max_threads_per_sm},
      {"regsPerBlock", &Device::set_registers_per_block},
      {"regsPerMultiprocessor", &Device::set_registers_per_sm},
      {"sharedMemPerBlock", &Device::set_shared_bytes_per_block},
      {"sharedMemPerMultiprocessor", &Device::set_shared_bytes_per_sm},
      {"maxSharedMemoryPerMultiProcessor", &Device::set_shared_bytes_per_sm},
      {"sharedMemPerBlockOptin", &Device::set_optin_shared_bytes_per_block},
  };
  if (!properties.is_object()) return;
  Device& device =
      writer.describe_device(scaled_integer(member(&properties, "id")).value_or(position));
  for (const auto& [key, set] : kNumbers) {
    if (const auto value = scaled_integer(member(&properties, key)); value > 0)
      (device.*set)(*value);
  }
  const std::string_view name = text_of(member(&properties, "name"));
  if (!name.empty()) device.set_name(fact_text(name));
  const auto major = scaled_integer(member(&properties, "computeMajor"));
  const auto minor = scaled_integer(member(&properties, "computeMinor"));
  // AMD's numbers would pass for those of an NVIDIA architecture.
  const bool is_amd = name.starts_with("AMD") || device.warp_size() == 64;
  if (major && minor && !is_amd)
    device.set_compute_capability(fmt::format("{}.{}", *major, *minor));
}

void read_property(std::string_view key, const JsonValue& value, ChromeEvents& events,
                   SourceWriter& writer) {
  const auto is = [key](std::string_view name) { return equals_any_case(key, name); };
  const auto set_count = [&](void (v1::Process::*set)(int64_t), const JsonValue* from) {
    if (const auto count = scaled_integer(from); count >= 0)
      (writer.describe_process(events.process()).*set)(*count);
  };
  if (is("baseTimeNanoseconds")) {
    events.set_base_time(scaled_integer(&value).value_or(0));
  } else if (is("host_name")) {
    writer.set_host(text_of(&value));
  } else if (is("cupti_version")) {
    set_count(&v1::Process::set_cupti_version, &value);
  } else if (is("cuda_driver_version")) {
    set_count(&v1::Process::set_driver_version, &value);
  } else if (is("distributedInfo")) {
    set_count(&v1::Process::set_rank, member(&value, "rank"));
    set_count(&v1::Process::set_world_size, member(&value, "world_size"));
  } else if ((is("deviceProperties") || is("computeProperties")) && value.is_array()) {
    int64_t position = 0;
    for (const JsonValue& device : value) read_device(device, position++, writer);
  }
}

// Steps to the next item of an array or object. A comma may follow the last.
bool has_next(JsonStream& json, char closer, bool is_first) {
  if (!is_first && !json.accept(',') && json.peek() != closer) {
    json.refuse(fmt::format("a comma or '{}' should be here", closer));
  }
  return !json.accept(closer);
}

std::vector<KinetoEvent> events_of(const JsonStream::Batch& batch) {
  std::vector<KinetoEvent> events;
  events.reserve(batch.objects);
  for (const JsonValue& object : batch.values.front()) {
    if (!object.empty()) events.push_back(kineto_event_of(object));
  }
  return events;
}

// Parses on this thread while another takes in what was parsed before. The step between the two
// goes to the thread that has time for it.
void read_faultless_events(JsonStream& json, ChromeEvents& events, TaskQueue& adding) {
  while (std::shared_ptr batch = json.more_objects()) {
    std::optional<std::vector<KinetoEvent>> found;
    if (adding.is_behind()) found = events_of(*batch);
    adding.add([&events, batch, found = std::move(found)]() mutable {
      if (!found) found = events_of(*batch);
      for (const KinetoEvent& event : *found) events.add(event);
    });
  }
  adding.wait_for_all();
}

void read_events(JsonStream& json, ChromeEvents& events) {
  if (!json.accept('[')) json.refuse("traceEvents should be an array");
  TaskQueue adding;
  for (bool is_first = true; has_next(json, ']', is_first); is_first = false) {
    if (json.peek() != '{') json.refuse("an event should be an object");
    if (const JsonValue& object = json.value(); !object.empty())
      events.add(kineto_event_of(object));
    read_faultless_events(json, events, adding);
  }
}

void read_document(JsonStream& json, ChromeEvents& events, SourceWriter& writer) {
  if (!json.accept('{')) return read_events(json, events);
  bool has_events = false;
  for (bool is_first = true; has_next(json, '}', is_first); is_first = false) {
    if (json.peek() != '"') json.refuse("a key should be here");
    const std::string key(text_of(&json.value()));
    if (!json.accept(':')) json.refuse("a colon should be here");
    if (equals_any_case(key, "traceEvents")) {
      read_events(json, events);
      has_events = true;
    } else {
      read_property(key, json.value(), events, writer);
    }
  }
  if (!has_events) json.refuse("it ends with no traceEvents");
}

}  // namespace

bool is_chrome_trace(Input& input) {
  constexpr size_t kHeadBytes = 64 << 10;
  constexpr std::string_view kSpace = " \t\r\n";
  const std::string_view head = input.peek(kHeadBytes);
  const size_t first = head.find_first_not_of(kSpace);
  if (first == std::string::npos) return false;
  if (head[first] == '[') {
    const size_t second = head.find_first_not_of(kSpace, first + 1);
    return second != std::string::npos &&
           (head[second] == ']' || (head[second] == '{' && mentions(head, {"ph"})));
  }
  return head[first] == '{' &&
         (mentions(head, {"traceEvents", "deviceProperties", "distributedInfo"}) ||
          mentions(input.peek(JsonStream::kMaxValueBytes), {"traceEvents"}));
}

void read_chrome_trace(Input& input, SourceWriter& writer) {
  JsonStream json(input);
  ChromeEvents events(writer);
  try {
    read_document(json, events, writer);
    if (!json.at_end()) json.refuse("more follows the end of the trace");
  } catch (const JsonStream::CutShort&) {
    writer.note_truncated(json.where());
  }
  events.finish();
}

}  // namespace kernwire::readers
