// Chrome's trace event format, as PyTorch's profiler writes it.
#include <fmt/format.h>
#include <rapidjson/stringbuffer.h>
#include <rapidjson/writer.h>

#include "cli/export/trace_writer.h"

namespace kernwire::cli {
namespace {

class ChromeWriter final : public TraceWriter {
 public:
  explicit ChromeWriter(Output& output) : output_(output) {}

  void begin(const TraceInfo& info) override {
    output_.write(
        fmt::format(R"({{"schemaVersion": 1, "displayTimeUnit": "ns", "baseTimeNanoseconds": {},)"
                    "\n",
                    info.base_time_ns));
    // HTA finds the rank by a pattern that needs the space.
    if (info.rank) {
      output_.write(fmt::format(
          R"("distributedInfo": {{"rank": {}{}}},)"
          "\n",
          *info.rank,
          info.world_size ? fmt::format(R"(, "world_size": {})", *info.world_size) : ""));
    }
    begin_array("deviceProperties");
    for (const TraceInfo::Device& device : info.devices) {
      json_.StartObject();
      put("id", device.index);
      if (device.name) put("name", *device.name);
      for (const auto& [key, value] : device.properties) put(key, value);
      end_element();
    }
    output_.write("\n],\n");
    begin_array("traceEvents");
  }

  void add_group(int32_t pid, const std::string& name) override {
    add_name("process_name", {.pid = pid}, name);
  }

  void add_track(const Track& track) override { add_name("thread_name", track, track.name); }

  void add_event(const Event& event) override {
    const std::string_view phase = event.duration_ns ? "X" : event.is_unfinished ? "B" : "i";
    begin_event(phase, event.category, event.name, *event.track, event.start_ns);
    if (event.duration_ns) put_time("dur", *event.duration_ns);
    if (phase == "i") put("s", "t");
    json_.Key("args");
    json_.StartObject();
    for (const Argument& argument : event.arguments)
      std::visit([&](const auto& value) { put(argument.name, value); }, argument.value);
    json_.EndObject();
    end_element();
    if (!event.arrow) return;

    const auto flow = static_cast<int64_t>(event.arrow->flow);
    begin_event("s", "ac2g", "ac2g", *event.arrow->track, event.arrow->start_ns);
    put("id", flow);
    end_element();
    begin_event("f", "ac2g", "ac2g", *event.track, event.start_ns);
    put("id", flow);
    put("bp", "e");
    end_element();
  }

  void end() override { output_.write("\n]}\n"); }

 private:
  void begin_array(std::string_view key) {
    output_.write(fmt::format(R"("{}": [)", key));
    separator_ = "\n";
  }

  void begin_event(std::string_view phase, std::string_view category, std::string_view name,
                   const Track& track, int64_t time_ns) {
    json_.StartObject();
    put("ph", phase);
    if (!category.empty()) put("cat", category);
    put("name", name);
    put("pid", int64_t{track.pid});
    put("tid", track.tid);
    put_time("ts", time_ns);
  }

  void add_name(std::string_view what, const Track& track, std::string_view name) {
    begin_event("M", "", what, track, 0);
    json_.Key("args");
    json_.StartObject();
    put("name", name);
    json_.EndObject();
    end_element();
  }

  void end_element() {
    json_.EndObject();
    output_.write(std::exchange(separator_, ",\n"));
    output_.write({buffer_.GetString(), buffer_.GetSize()});
    buffer_.Clear();
    json_.Reset(buffer_);
  }

  void key(std::string_view name) { json_.Key(name.data(), name.size()); }
  void put(std::string_view name, std::string_view text) {
    key(name);
    json_.String(text.data(), text.size());
  }
  void put(std::string_view name, int64_t value) {
    key(name);
    json_.Int64(value);
  }
  void put(std::string_view name, double value) {
    key(name);
    json_.Double(value);
  }
  void put(std::string_view name, const std::array<int64_t, 3>& size) {
    key(name);
    json_.StartArray();
    for (const int64_t value : size) json_.Int64(value);
    json_.EndArray();
  }
  void put_time(std::string_view name, int64_t nanoseconds) {
    key(name);
    const std::string text = in_microseconds(nanoseconds);
    json_.RawValue(text.data(), text.size(), rapidjson::kNumberType);
  }

  Output& output_;
  rapidjson::StringBuffer buffer_;
  rapidjson::Writer<rapidjson::StringBuffer> json_{buffer_};
  std::string_view separator_;
};

}  // namespace

std::unique_ptr<Exporter> make_chrome_exporter(Output& output) {
  return make_timeline_exporter(output, ".json", std::make_unique<ChromeWriter>(output));
}

}  // namespace kernwire::cli
