// Perfetto's protobuf format, as track events with interned text.
#include <fmt/format.h>

#include <unordered_map>

#include "cli/export/trace_writer.h"
#include "kernwire/internal/perfetto.pb.h"

namespace kernwire::cli {
namespace {

using perfetto::InternedData;
using perfetto::TracePacket;
using perfetto::TrackEvent;

// Past this the dictionaries begin again, so that names that never repeat do not fill memory.
constexpr size_t kInternedBytes = 16 << 20;
constexpr size_t kBytesPerEntry = 64;
constexpr uint64_t kFirstGroupUuid = uint64_t{1} << 40;

struct TextHash {
  using is_transparent = void;  // NOLINT(readability-identifier-naming)
  size_t operator()(std::string_view text) const { return std::hash<std::string_view>()(text); }
};

class PerfettoWriter final : public TraceWriter {
 public:
  explicit PerfettoWriter(Output& output) : output_(output) {}

  void begin(const TraceInfo& /*info*/) override { forget_texts(); }

  void add_group(int32_t pid, const std::string& name) override {
    perfetto::TrackDescriptor& group = *packet_.mutable_track_descriptor();
    group.set_uuid(kFirstGroupUuid + pid);
    group.mutable_process()->set_pid(pid);
    group.mutable_process()->set_process_name(name);
    send();
  }

  void add_track(const Track& track) override {
    perfetto::TrackDescriptor& descriptor = *packet_.mutable_track_descriptor();
    descriptor.set_uuid(track.id);
    if (track.is_thread) {
      descriptor.mutable_thread()->set_pid(track.pid);
      descriptor.mutable_thread()->set_tid(static_cast<int32_t>(track.tid));
      descriptor.mutable_thread()->set_thread_name(track.name);
    } else {
      descriptor.set_parent_uuid(kFirstGroupUuid + track.pid);
      descriptor.set_name(track.name);
    }
    send();
  }

  // The reader sorts by time, and keeps the order of equal times. So an end can follow at once.
  void add_event(const Event& event) override {
    if (interned_bytes_ > kInternedBytes) forget_texts();
    const bool is_slice = event.duration_ns || event.is_unfinished;
    TrackEvent& begin = start_event(
        is_slice ? TrackEvent::TYPE_SLICE_BEGIN : TrackEvent::TYPE_INSTANT, event, event.start_ns);
    packet_.set_sequence_flags(TracePacket::SEQ_NEEDS_INCREMENTAL_STATE);
    begin.add_category_iids(intern(categories_, event.category));
    begin.set_name_iid(intern(names_, event.name));
    for (const Argument& argument : event.arguments) {
      perfetto::DebugAnnotation& annotation = *begin.add_debug_annotations();
      annotation.set_name_iid(intern(argument_names_, argument.name));
      std::visit([&](const auto& value) { set(annotation, value); }, argument.value);
    }
    for (uint64_t i = 0; i < event.flows; ++i) begin.add_flow_ids(event.first_flow + i);
    if (event.arrow) begin.add_terminating_flow_ids(event.arrow->flow);
    send();
    if (!event.duration_ns) return;
    start_event(TrackEvent::TYPE_SLICE_END, event, event.start_ns + *event.duration_ns);
    send();
  }

  void end() override {}

 private:
  struct Dictionary {
    perfetto::InternedText* (InternedData::*add)();
    std::unordered_map<std::string, uint64_t, TextHash, std::equal_to<>> ids;
  };

  TrackEvent& start_event(TrackEvent::Type type, const Event& event, int64_t time_ns) {
    packet_.set_timestamp(time_ns);
    TrackEvent& message = *packet_.mutable_track_event();
    message.set_type(type);
    message.set_track_uuid(event.track->id);
    return message;
  }

  uint64_t intern(Dictionary& dictionary, std::string_view text) {
    if (const auto found = dictionary.ids.find(text); found != dictionary.ids.end())
      return found->second;
    const uint64_t id = dictionary.ids.size() + 1;
    dictionary.ids.emplace(text, id);
    interned_bytes_ += text.size() + kBytesPerEntry;
    perfetto::InternedText& entry = *(packet_.mutable_interned_data()->*dictionary.add)();
    entry.set_iid(id);
    entry.set_text(text.data(), text.size());
    return id;
  }

  void forget_texts() {
    for (Dictionary* dictionary : {&categories_, &names_, &argument_names_, &argument_texts_})
      dictionary->ids.clear();
    interned_bytes_ = 0;
    packet_.set_sequence_flags(TracePacket::SEQ_INCREMENTAL_STATE_CLEARED);
    send();
  }

  static void set(perfetto::DebugAnnotation& annotation, int64_t value) {
    annotation.set_int_value(value);
  }
  static void set(perfetto::DebugAnnotation& annotation, double value) {
    annotation.set_double_value(value);
  }
  void set(perfetto::DebugAnnotation& annotation, std::string_view text) {
    annotation.set_string_value_iid(intern(argument_texts_, text));
  }
  void set(perfetto::DebugAnnotation& annotation, const std::array<int64_t, 3>& size) {
    set(annotation, fmt::format("[{}, {}, {}]", size[0], size[1], size[2]));
  }

  void send() {
    packet_.set_trusted_packet_sequence_id(1);
    trace_.SerializeToString(&bytes_);
    output_.write(bytes_);
    packet_.Clear();
  }

  Output& output_;
  perfetto::Trace trace_;
  TracePacket& packet_ = *trace_.add_packet();
  std::string bytes_;
  Dictionary categories_{&InternedData::add_event_categories, {}};
  Dictionary names_{&InternedData::add_event_names, {}};
  Dictionary argument_names_{&InternedData::add_debug_annotation_names, {}};
  Dictionary argument_texts_{&InternedData::add_debug_annotation_string_values, {}};
  size_t interned_bytes_ = 0;
};

}  // namespace

std::unique_ptr<Exporter> make_perfetto_exporter(Output& output) {
  return make_timeline_exporter(output, ".pftrace", std::make_unique<PerfettoWriter>(output));
}

}  // namespace kernwire::cli
