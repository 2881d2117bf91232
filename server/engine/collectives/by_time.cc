#include "server/engine/collectives/by_time.h"

#include "server/base/nearly_sorted.h"

namespace kernwire::engine::collectives {
namespace {

using Tolerance = int64_t (*)(const Call&, const Call&);

// Clocks that count as common still differ by this much.
constexpr int64_t kClockSlackNs = 5'000;

bool directions_agree(const Call& a, const Call& b) {
  return a.meaning != b.meaning || (a.meaning != Meaning::kSend && a.meaning != Meaning::kReceive);
}

class TimeMatcher {
 public:
  TimeMatcher(const Channel& channel, const Offsets& offsets)
      : channel_(channel), offsets_(offsets), last_seen_(offsets.size()) {}

  Meetings match() {
    const Calls rest = gather(in_order_of_ends(), end_tolerance);
    if (channel_.meaning != Meaning::kTogether) gather(rest, loose_end_tolerance);
    drop_coincidences();
    return std::move(meetings_);
  }

 private:
  int64_t start(const Call& call) const { return call.start - offsets_[call.member]; }
  int64_t end(const Call& call) const { return call.end - offsets_[call.member]; }

  Calls in_order_of_ends() const {
    using Entry = std::pair<std::pair<int64_t, int64_t>, Call*>;
    std::vector<Entry> entries;
    for (const Calls& list : channel_.lists) {
      for (Call* call : list) entries.push_back({{end(*call), start(*call)}, call});
    }
    server::sort_nearly_sorted(entries,
                               [](const Entry& a, const Entry& b) { return a.first < b.first; });
    Calls calls(entries.size());
    std::ranges::transform(entries, calls.begin(), &Entry::second);
    return calls;
  }

  // `first` ended no later than `call`.
  bool ended_with(const Call& first, const Call& call, int64_t tolerance) const {
    const int64_t slack = std::min({kClockSlackNs, first.duration(), call.duration()}) / 2;
    return end(call) - end(first) <= tolerance && start(call) <= end(first) + slack;
  }

  // A member may send and receive at once, on two streams.
  bool repeats_member(const Call& first, const Call& call) const {
    const auto [its_first, earlier] = last_seen_[call.member];
    return its_first == &first &&
           (channel_.meaning != Meaning::kExchange || earlier->stream == call.stream);
  }

  static bool has_peers(const Meeting& meeting) {
    return std::ranges::any_of(meeting, [&first = *meeting.front()](const Call* call) {
      return call->member != first.member && directions_agree(first, *call);
    });
  }

  // Adds meetings, and returns the calls that are in none. `calls` are in order of their ends.
  Calls gather(Calls calls, Tolerance tolerance) {
    // Other groups' calls may end in between. Passing over only so many keeps the time linear.
    const size_t most_passed = std::min<size_t>(channel_.lists.size(), 64);
    std::ranges::fill(last_seen_, Sighting());
    Calls rest;
    Meeting meeting;
    for (size_t i = 0; i < calls.size(); ++i) {
      if (calls[i] == nullptr) continue;
      const Call& first = *calls[i];
      const Call* shortest = &first;  // the others' time may be mostly waiting
      meeting.clear();
      for (size_t j = i, passed = 0; j < calls.size() && passed < most_passed; ++j) {
        Call* call = calls[j];
        if (call == nullptr) continue;
        if (!ended_with(first, *call, tolerance(*shortest, *call)) || !sizes_agree(first, *call) ||
            repeats_member(first, *call)) {
          ++passed;
          continue;
        }
        last_seen_[call->member] = {&first, call};
        if (call->duration() < shortest->duration()) shortest = call;
        meeting.push_back(call);
        calls[j] = nullptr;
      }
      if (has_peers(meeting)) {
        meetings_.push_back(meeting);
      } else {
        rest.insert(rest.end(), meeting.begin(), meeting.end());
      }
    }
    std::ranges::stable_sort(rest, {}, [this](const Call* call) { return end(*call); });
    return rest;
  }

  // Unrelated calls sometimes end together by chance. A member's matches stand if most of its calls
  // have one, or if a quarter of them are far too exact for chance.
  void drop_coincidences() {
    struct Tally {
      int64_t calls = 0, spacing = 0, matched = 0, exact = 0;
    };
    std::vector<Tally> tallies(offsets_.size());
    for (const Calls& list : channel_.lists)
      tallies[list.front()->member] = {std::ssize(list), spacing_of(list)};
    for (const Meeting& meeting : meetings_) {
      const int64_t spread = end(*meeting.back()) - end(*meeting.front());
      for (const Call* call : meeting) {
        Tally& tally = tallies[call->member];
        ++tally.matched;
        tally.exact += spread <= tally.spacing / 50 ? 1 : 0;
      }
    }
    for (Meeting& meeting : meetings_) {
      std::erase_if(meeting, [&tallies](const Call* call) {
        const Tally& tally = tallies[call->member];
        return tally.matched * 4 < tally.calls * 3 && tally.exact * 4 < tally.calls;
      });
    }
    std::erase_if(meetings_,
                  [](const Meeting& meeting) { return meeting.empty() || !has_peers(meeting); });
  }

  // The first call of the last meeting that a member joined, and the member's own call in it.
  using Sighting = std::pair<const Call*, const Call*>;

  const Channel& channel_;
  const Offsets& offsets_;
  std::vector<Sighting> last_seen_;
  Meetings meetings_;
};

}  // namespace

Meetings match_by_time(const Channel& channel, const Offsets& offsets) {
  return TimeMatcher(channel, offsets).match();
}

}  // namespace kernwire::engine::collectives
