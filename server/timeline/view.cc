#include <fmt/format.h>

#include <bit>

#include "common/cuda/communication.h"
#include "server/api/session_lookup.h"
#include "server/timeline/curve.h"
#include "server/timeline/timeline.h"
#include "server/timeline/track_key.h"

namespace kernwire::timeline {
namespace {

constexpr int kMaxTracks = 256;
constexpr int64_t kMaxWidth = 8192;
constexpr int64_t kLongEventsPerPixel = 4;
// A segment with thousands of tracks has a coarse index, so a wide view of it is coarse too.
constexpr size_t kSlicesPerView = 128;
constexpr size_t kSlicesPerTrack = 4;
constexpr int64_t kFurthestTime = int64_t{1} << 61;
// A page that follows a session asks for its tracks more often than this, which reads the journal.
constexpr int64_t kJournalStaleness = 2 * kSecond;
// The high bits of an entry's name say which index it is from. These low bits are its number there.
constexpr int kNameBits = 32;

using Row = v1::TimelineView::Row;

class ViewMaker {
 public:
  ViewMaker(const v1::TimelineViewRequest& request, const Pieces& pieces, int shift)
      : request_(request), pieces_(pieces), shift_(shift), entries_(request.tracks_size()) {
    from_ = bucket_start(request.from_ns(), shift_);
    until_ = bucket_start(request.until_ns() - 1, shift_) + (int64_t{1} << shift_);
    margin_from_ = from_ - (int64_t{1} << shift_);
  }

  // Empty if it would have to read too much of the segments.
  std::optional<v1::TimelineView> make(Library& library, const std::function<bool()>& abandoned) {
    reply_.set_bucket_ns(int64_t{1} << shift_);
    reply_.set_from_ns(from_);
    reply_.set_until_ns(until_);
    std::unordered_map<std::string_view, std::vector<RunRef>> runs;
    for (const std::string& id : request_.tracks()) runs[id];
    for (const Piece& piece : pieces_.all) {
      for (const internal::IndexRun& run : piece.index->head().runs()) {
        if (const auto wanted = runs.find(run.track()); wanted != runs.end())
          wanted->second.emplace_back(&piece, &run);
      }
    }
    for (int track = 0; track < request_.tracks_size(); ++track) {
      Row& row = *reply_.add_tracks();
      row.set_id(request_.tracks(track));
      const TrackKey key = TrackKey::parse(row.id()).value_or(TrackKey());
      if (key.is_curve()) {
        *row.mutable_curve() =
            view_curve(runs[row.id()], key.kind == "memory", {from_, until_, shift_});
      } else {
        for (const RunRef& run : runs[row.id()]) gather(track, run);
      }
    }
    if (slices_.size() > kSlicesPerView + kSlicesPerTrack * runs.size()) return std::nullopt;
    slice_indexes_ = library.read_slices(pieces_, slices_, abandoned);
    for (const Need& need : needs_) gather_short_events(need);
    for (int track = 0; track < request_.tracks_size(); ++track)
      add_entries(std::move(entries_[track]), *reply_.mutable_tracks(track));
    return std::move(reply_);
  }

 private:
  // A track's events in a slice that are not long at this shift.
  struct Need {
    int track;
    size_t slice;
    int shift;
  };

  // Reads the entries that may be drawn, and each group that may hold such an event.
  std::vector<Entry> read(const Index& index, const internal::IndexLevel& level) const {
    const int64_t from = bucket_start(margin_from_, level.shift());
    std::vector<Entry> found;
    for (const internal::IndexBlock& block : level.blocks()) {
      if (block.until_ns() <= from || block.from_ns() >= until_) continue;
      for (const Entry& entry : index.entries(block, level.shift())) {
        if (entry.start < until_ &&
            (entry.start >= from || (entry.count == 1 && entry.end() > from_))) {
          found.push_back(entry);
        }
      }
    }
    return found;
  }

  void add(int track, const Index& index, const std::vector<Entry>& entries) {
    if (entries.empty()) return;
    const auto [number, is_new] = index_numbers_.try_emplace(&index, std::ssize(indexes_));
    if (is_new) indexes_.push_back(&index);
    for (Entry& entry : coarsen(entries, shift_)) {
      entry.name |= number->second << kNameBits;
      entries_[track].push_back(entry);
    }
  }

  void gather(int track, const RunRef& ref) {
    const auto& [piece, run] = ref;
    const internal::IndexLevel& level = level_for(*run, shift_);
    std::vector<Entry> entries = read(*piece->index, level);
    if (level.shift() > shift_) {
      if (std::ranges::any_of(entries, [](const Entry& entry) { return entry.count > 1; })) {
        std::erase_if(entries, [&](const Entry& entry) { return !entry.is_long(level.shift()); });
        need_slices(track, ref, level.shift());
      }
      std::stable_sort(entries.begin(), entries.end());
    }
    add(track, *piece->index, entries);
  }

  void need_slices(int track, const RunRef& ref, int shift) {
    const auto& [piece, run] = ref;
    for (const internal::IndexSlice& slice : piece->index->head().slices()) {
      if (slice.table() != run->table() || slice.process() != run->process() ||
          slice.from_ns() >= until_ || slice.until_ns() <= from_ - (int64_t{1} << shift)) {
        continue;
      }
      const Library::SliceRef wanted(piece, &slice);
      const auto known = std::ranges::find(slices_, wanted);
      needs_.push_back({track, static_cast<size_t>(known - slices_.begin()), shift});
      if (known == slices_.end()) slices_.push_back(wanted);
    }
  }

  void gather_short_events(const Need& need) {
    const Index& index = *slice_indexes_[need.slice];
    for (const internal::IndexRun& run : index.head().runs()) {
      if (run.track() != request_.tracks(need.track)) continue;
      std::vector<Entry> entries = read(index, run.levels(0));
      std::erase_if(entries, [&](const Entry& entry) { return entry.is_long(need.shift); });
      add(need.track, index, entries);
    }
  }

  // An index can't know this, since tags change.
  bool is_tagged_as_communication(const std::string& short_name) const {
    const auto tag = pieces_.session().tags.find(kCommunicationTag);
    return tag != pieces_.session().tags.end() &&
           matches_communication_pattern(short_name, tag->second);
  }

  int64_t name_in_reply(int64_t name) {
    if (const auto known = names_.find(name); known != names_.end()) return known->second;
    const int64_t number = name & ((int64_t{1} << kNameBits) - 1);
    const auto [block, is_unread] = name_blocks_.try_emplace(name / kNamesPerBlock);
    if (is_unread)
      block->second = indexes_[name >> kNameBits]->names(static_cast<int>(number / kNamesPerBlock));
    const std::string& text = block->second.text(static_cast<int>(number % kNamesPerBlock));
    std::string category = block->second.category(static_cast<int>(number % kNamesPerBlock));
    if (category == "kernel" && is_tagged_as_communication(text)) category = "communication";
    const auto [place, is_new] = texts_.try_emplace(category + ' ' + text, reply_.names_size());
    if (is_new) {
      reply_.add_names()->set_text(text);
      reply_.mutable_names()->rbegin()->set_category(category);
    }
    return names_[name] = place->second;
  }

  // Long events outnumber the pixels only if they overlap. The shortest of them are then treated as
  // short: each becomes a group of one, which is marked by a count of 0.
  void limit_long_events(std::vector<Entry>& entries) const {
    std::vector<Entry*> longs;
    for (Entry& entry : entries) {
      if (entry.is_long(shift_)) longs.push_back(&entry);
    }
    const int64_t limit = kLongEventsPerPixel * request_.width();
    if (std::ssize(longs) <= limit) return;
    std::ranges::stable_sort(longs, std::greater(), [](const Entry* entry) {
      return entry->duration == kUnfinished ? INT64_MAX : entry->duration;
    });
    for (auto entry = longs.begin() + limit; entry != longs.end(); ++entry) (*entry)->count = 0;
  }

  void add_entries(std::vector<Entry> entries, Row& row) {
    std::stable_sort(entries.begin(), entries.end());
    entries = coarsen(entries, shift_);
    std::erase_if(entries, [this](const Entry& entry) {
      return entry.start < from_ && (entry.count > 1 || entry.end() <= from_);
    });
    limit_long_events(entries);
    v1::TimelineView::Events& events = *row.mutable_events();
    v1::TimelineView::Density& density = *row.mutable_density();
    for (const Entry& entry : entries) {
      if (entry.count == 1) {
        events.add_start_ns(entry.start);
        events.add_duration_ns(entry.duration);
        events.add_name(name_in_reply(entry.name));
      } else if (entry.start < from_) {
        row.set_omitted(row.omitted() + 1);
      } else {
        const int64_t bucket = (entry.start >> shift_) - (from_ >> shift_);
        if (density.bucket().empty() || *density.bucket().rbegin() != bucket) {
          density.add_bucket(bucket);
          density.add_count(0);
          density.add_total_ns(0);
          density.add_name(name_in_reply(entry.name));
        }
        const int last = density.bucket_size() - 1;
        density.set_count(last, density.count(last) + std::max<int64_t>(entry.count, 1));
        density.set_total_ns(last, add_durations(density.total_ns(last), entry.duration));
      }
    }
  }

  const v1::TimelineViewRequest& request_;
  const Pieces& pieces_;
  const int shift_;
  int64_t from_ = 0;
  int64_t until_ = 0;
  int64_t margin_from_ = 0;  // a short event that begins after this may reach into the window
  v1::TimelineView reply_;

  std::vector<std::vector<Entry>> entries_;  // by track
  std::vector<Need> needs_;
  std::vector<Library::SliceRef> slices_;
  std::vector<SharedIndex> slice_indexes_;

  std::vector<const Index*> indexes_;
  std::unordered_map<const Index*, int64_t> index_numbers_;
  std::unordered_map<int64_t, internal::IndexNames> name_blocks_;
  std::unordered_map<int64_t, int64_t> names_;  // these two give places in the reply
  std::unordered_map<std::string, int64_t> texts_;
};

}  // namespace

void check_window(int64_t from_ns, int64_t until_ns) {
  if (from_ns < until_ns && from_ns >= -kFurthestTime && until_ns <= kFurthestTime) return;
  throw Error(ErrorCode::kInvalid, "from_ns must be less than until_ns, and both within ±2^61.");
}

Pieces Timeline::open(const Call& call, const std::string& session, int64_t staleness_ns) {
  Pieces pieces = library_.open(server::look_up_session(store_, call.caller, session).id,
                                staleness_ns, call.abandoned);
  if (pieces.unindexed > 0) throw Error(ErrorCode::kCancelled, "it was abandoned.");
  return pieces;
}

v1::TimelineView Timeline::view(const Call& call, const v1::TimelineViewRequest& request) {
  check_window(request.from_ns(), request.until_ns());
  if (request.width() < 1 || request.width() > kMaxWidth || request.tracks_size() > kMaxTracks) {
    throw Error(ErrorCode::kInvalid,
                fmt::format("a view has a width from 1 to {}, and at most {} tracks.", kMaxWidth,
                            kMaxTracks));
  }
  const uint64_t pixel_ns = (request.until_ns() - request.from_ns() - 1) / request.width() + 1;
  for (fs::path discarded;;) {
    try {
      const Pieces pieces = open(call, request.session(), kJournalStaleness);
      for (auto shift = static_cast<int>(std::bit_width(pixel_ns - 1));; ++shift) {
        if (auto view = ViewMaker(request, pieces, shift).make(library_, call.abandoned))
          return *std::move(view);
      }
    } catch (const BadIndex& bad) {
      if (bad.path == discarded) throw;
      library_.discard(bad);
      discarded = bad.path;
    }
  }
}

}  // namespace kernwire::timeline
