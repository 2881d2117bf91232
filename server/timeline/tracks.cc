#include <array>
#include <map>

#include "server/timeline/timeline.h"
#include "server/timeline/track_key.h"

namespace kernwire::timeline {
namespace {

constexpr size_t kMaxTracks = 20'000;
constexpr int64_t kIndexingTurn = 2 * kSecond;

using Labels = std::map<std::tuple<int64_t, std::string, int64_t>, std::string>;

// Returns the names that programs gave their threads and streams.
Labels add_facts(const Pieces& pieces, v1::TimelineTracks& reply) {
  std::map<int64_t, const server::SourceRecord*> sources;
  for (const server::SourceRecord& source : pieces.session().sources) sources[source.key] = &source;
  std::map<int64_t, v1::TimelineTracks::Process> processes;
  std::map<std::pair<std::string, int64_t>, std::string> devices;
  std::map<std::array<int64_t, 3>, std::optional<int64_t>> windows;
  Labels labels;
  for (const Piece& piece : pieces.all) {
    const std::string& host = sources.at(piece.source)->host;
    // Time whose records were deleted by retention must not look idle.
    const int64_t kept_from = sources.at(piece.source)->kept_from_ns.value_or(INT64_MIN);
    const v1::Batch& facts = piece.index->head().facts();
    for (const internal::IndexRun& run : piece.index->head().runs())
      processes[run.process()].set_host(host);
    for (const v1::Process& fact : facts.processes()) {
      v1::TimelineTracks::Process& process = processes[fact.process()];
      process.set_host(host);
      process.set_command(fact.command());
      if (fact.has_pid()) process.set_pid(fact.pid());
      if (fact.has_rank()) process.set_rank(fact.rank());
    }
    for (const v1::Device& fact : facts.devices()) devices[{host, fact.device()}] = fact.name();
    for (const v1::Label& fact : facts.labels())
      labels[{fact.process(), fact.kind(), fact.id()}] = fact.name();
    for (const v1::Window& fact : facts.windows()) {
      std::optional<int64_t>& end = windows[{fact.process(), fact.start_ns(), kept_from}];
      if (fact.has_end_ns()) end = std::max(end.value_or(INT64_MIN), fact.end_ns());
    }
  }
  for (auto& [number, process] : processes) {
    process.set_process(number);
    *reply.add_processes() = std::move(process);
  }
  for (const auto& [key, name] : devices) {
    v1::TimelineTracks::Device& device = *reply.add_devices();
    device.set_host(key.first);
    device.set_device(key.second);
    device.set_name(name);
  }
  for (const auto& [key, end] : windows) {
    const auto [process, start, kept_from] = key;
    if (end && *end <= kept_from) continue;
    v1::TimelineTracks::Window& window = *reply.add_windows();
    window.set_process(process);
    window.set_start_ns(std::max(start, kept_from));
    if (end) window.set_end_ns(*end);
  }
  return labels;
}

struct Total {
  TrackKey key;
  int64_t count = 0;
  int64_t duration = 0;
  int64_t last_end = INT64_MIN;
};

// A process's GPUs, then its curves, then its threads.
auto place_in_list(const Total& total) {
  const TrackKey& key = total.key;
  const int group = key.is_on_thread() ? 2 : key.is_curve() ? 1 : 0;
  const int in_thread = key.kind == "api" ? 1 : key.kind == "mark" ? 2 : 0;
  return std::tuple(key.process, group, key.place, in_thread, std::string_view(key.topic),
                    key.lane.value_or(INT64_MAX), std::string_view(key.kind));
}

void add_track(const Total& total, const Labels& labels, v1::Track& track) {
  const TrackKey& key = total.key;
  track.set_id(key.id());
  track.set_kind(key.kind);
  track.set_process(key.process);
  track.set_name(key.topic);
  track.set_count(total.count);
  track.set_total_ns(total.duration);
  track.set_last_end_ns(total.last_end);
  if (key.place) key.is_on_thread() ? track.set_thread(*key.place) : track.set_device(*key.place);
  if (key.lane) key.is_on_thread() ? track.set_depth(*key.lane) : track.set_stream(*key.lane);
  const auto label = track.has_thread()   ? labels.find({key.process, "thread", track.thread()})
                     : track.has_stream() ? labels.find({key.process, "stream", track.stream()})
                                          : labels.end();
  if (label != labels.end()) track.set_label(label->second);
}

}  // namespace

v1::TimelineTracks Timeline::tracks(const Call& call, const v1::SessionRequest& request) {
  v1::TimelineTracks reply;
  // The state is read first, so that if it says "ended", the tracks below have all records.
  *reply.mutable_session() = collector_.get_session(call, request);
  const int64_t deadline = monotonic_ns() + kIndexingTurn;
  const Pieces pieces = library_.open(
      reply.session().id(), 0, [&] { return monotonic_ns() > deadline || call.abandoned(); });
  if (pieces.unindexed > 0) {
    reply.mutable_indexing()->set_done(std::ssize(pieces.all));
    reply.mutable_indexing()->set_total(std::ssize(pieces.all) + pieces.unindexed);
    return reply;
  }

  std::unordered_map<std::string_view, Total> by_id;
  bool has_slices = false;
  for (const Piece& piece : pieces.all) {
    has_slices = has_slices || !piece.index->head().slices().empty();
    for (const internal::IndexRun& run : piece.index->head().runs()) {
      reply.set_from_ns(
          std::min(by_id.empty() ? INT64_MAX : reply.from_ns(), run.first_start_ns()));
      reply.set_until_ns(std::max({by_id.empty() ? INT64_MIN : reply.until_ns(), run.last_end_ns(),
                                   run.last_start_ns() + 1}));
      Total& total = by_id[run.track()];
      total.count += run.count();
      total.duration = add_durations(total.duration, run.total_ns());
      total.last_end = std::max(total.last_end, run.last_end_ns());
    }
  }
  if (has_slices) library_.prepare_for_slices();

  std::vector<Total> totals;
  totals.reserve(by_id.size());
  for (auto& [id, total] : by_id) {
    total.key = TrackKey::parse(std::string(id)).value();
    totals.push_back(std::move(total));
  }
  if (totals.size() > kMaxTracks) {
    std::ranges::sort(totals, {}, [](const Total& total) {
      return std::pair(-total.count, place_in_list(total));
    });
    reply.set_omitted_tracks(static_cast<int64_t>(totals.size() - kMaxTracks));
    totals.resize(kMaxTracks);
  }
  std::ranges::sort(totals, {}, place_in_list);
  const Labels labels = add_facts(pieces, reply);
  for (const Total& total : totals) add_track(total, labels, *reply.add_tracks());
  return reply;
}

}  // namespace kernwire::timeline
