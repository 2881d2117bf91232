// Gives each range one parent and each launch one owner, even where ranges cross. A node has the
// ranges of one label under one parent, and its key follows from its path.
#include <queue>
#include <ranges>

#include "server/engine/derive/chosen_ranges.h"
#include "server/engine/derive/deriver.h"

namespace kernwire::engine::derive {
namespace {

constexpr int64_t kDeepestLevel = 64;
// Only ranges that cross can be so many. Each event looks at all that are open.
constexpr size_t kMostOpen = 256;
constexpr size_t kNoNode = SIZE_MAX;

// PyTorch's autograd thread works for the thread that waits for it.
class Callers {
 public:
  Callers(Slice& slice, int64_t process)
      : callers_(slice.given_values("backward_callers", process)) {}

  int64_t of(int64_t thread) const {
    const auto found = callers_.find(thread);
    return found == callers_.end() ? thread : found->second;
  }
  // With --pytorch, the caller has this one too.
  bool is_shown(const Range& range) const {
    static const int64_t kBackward = key_of("backward"), kPytorch = key_of("pytorch");
    return !range.kind->is_python && range.start != kNone &&
           (range.name->key != kBackward || range.kind->domain != kPytorch ||
            !callers_.contains(range.thread));
  }

 private:
  IntegerMap<int64_t> callers_;
};

// A range's parent depends on those that were open when it began, and theirs likewise.
Slice::Rows<Range> with_forebears(Slice& slice, int64_t process, const Callers& callers) {
  Slice::Rows<Range> ranges = ranges_of(slice, process);
  boost::unordered_flat_set<const Range*> known;
  IntegerMap<std::set<int64_t>> starts;  // by thread
  std::set<int64_t> all_starts;
  const auto take = [&](const Range& range) {
    if (!known.insert(&range).second || !range.nests() || !callers.is_shown(range)) return;
    starts[callers.of(range.thread)].insert(range.start);
    all_starts.insert(range.start);
  };
  for (const Range* range : ranges) {
    if (range->start < slice.own().from) take(*range);
  }
  const auto had = std::ssize(ranges);
  for (size_t count = 0; std::exchange(count, ranges.size()) != ranges.size();) {
    for (const Holding& holding : std::views::reverse(slice.process(process).holdings)) {
      // A range may span the whole job, and the pieces under its middle are not needed.
      const Interval& times = holding.bounds[kTableOf<Range>].times;
      const auto beyond = all_starts.upper_bound(times.to);
      if (beyond == all_starts.begin() || *std::prev(beyond) < times.from) continue;
      const std::vector<Range>& rows = slice.rows_of<Range>(process, holding);
      for (auto next = std::ranges::upper_bound(rows, *std::prev(beyond), {}, &Range::start);
           next != rows.begin(); --next) {
        const Range& range = *std::prev(next);
        if (range.extent().to < *all_starts.begin() || !range.nests() || !callers.is_shown(range))
          continue;
        const std::set<int64_t>& own = starts[callers.of(range.thread)];
        const auto start = own.lower_bound(range.start);
        if (start == own.end() || 2 * *start >= range.closes() || known.contains(&range)) continue;
        take(range);
        ranges.push_back(&range);
      }
    }
  }
  if (!all_starts.empty()) slice.footprint().times[kTableOf<Range>].add(*all_starts.begin());
  const auto in_order = [](const Range* a, const Range* b) { return comes_before(*a, *b); };
  std::stable_sort(ranges.begin() + had, ranges.end(), in_order);
  std::inplace_merge(ranges.begin(), ranges.begin() + had, ranges.end(), in_order);
  return ranges;
}

struct Launching {
  void add(const Launching& more, int64_t times = 1) {
    ns += times * more.ns;
    operations += times * more.operations;
  }

  int64_t ns = 0;
  int64_t operations = 0;
};

// Of one thread.
class RangeTree {
 public:
  void add(const Range& range, int64_t label, bool is_own) {
    close_until(range.opens());
    if (!range.nests()) return add_start_end(range, join_node(kNoNode, range, label, is_own));
    const int64_t kind = label_key(range, label);
    // Lightning's ProfilerStep ends inside a batch that began in it. That batch keeps what lies
    // wholly inside it, but must not adopt the next ProfilerStep.
    const OpenRange* adopter = deepest([&](const OpenRange& open) {
      return range.closes() <= open.closes ||
             (range.opens() < open.family_closes && nodes_[open.node].label_key != kind);
    });
    const OpenRange parent = adopter != nullptr ? *adopter : OpenRange{kNoNode, 0, 0, INT64_MAX};
    if (parent.level == kDeepestLevel) return;
    const size_t node = join_node(parent.node, range, label, is_own);
    if (open_.size() < kMostOpen)
      open_.push_back(
          {node, parent.level + 1, range.closes(), std::min(range.closes(), parent.family_closes)});
  }

  void add(const Launched& launch) {
    close_until(2 * launch.start);
    const Launching work = {launch.gpu_ns, launch.operations};
    launched_.add(work);
    if (const OpenRange* owner = deepest([](const OpenRange&) { return true; })) {
      nodes_[owner->node].work.add(work);
      nodes_[owner->node].own_ns += work.ns;
    } else if (!started_.empty()) {
      nodes_[started_.back().second].own_ns += work.ns;
    }
  }

  void write(int64_t process, Tally& tally) {
    close_until(INT64_MAX);
    // A parent comes before its children.
    for (Node& node : std::views::reverse(nodes_)) {
      if (node.parent != kNoNode) nodes_[node.parent].work.add(node.work);
      Histogram* durations =
          tally.add({process, node.key},
                    {node.parent == kNoNode ? kNone : nodes_[node.parent].key, node.kind->kind,
                     node.kind->domain, node.label, node.count, node.covered_ns, node.added_ns,
                     node.work.ns, node.own_ns, node.work.operations, node.longest_ns,
                     node.longest_start, node.longest_ns == kNone ? kNone : process});
      durations->fresh.insert(durations->fresh.end(), node.durations.begin(), node.durations.end());
    }
  }

 private:
  struct Node {
    int64_t key;
    size_t parent;
    const RangeKind* kind;
    int64_t label, label_key;
    Union covered;
    int64_t count = 0, covered_ns = 0, added_ns = 0;
    Launching work;
    int64_t own_ns = 0;
    int64_t open = 0;  // counted only for start/end ranges
    std::vector<int64_t> durations;
    int64_t longest_ns = kNone, longest_start = kNone;
  };
  struct OpenRange {
    size_t node;
    int64_t level;
    int64_t closes;
    int64_t family_closes;  // when the first of it and its ancestors closes
  };
  using Closing = std::pair<int64_t, size_t>;  // the tick and node of a start/end range

  static int64_t label_key(const Range& range, int64_t label) {
    return static_cast<int64_t>(mix(mix(mix(1, range.kind->kind), range.kind->domain), label));
  }

  template <typename Test>
  const OpenRange* deepest(const Test& test) const {
    const OpenRange* found = nullptr;
    for (const OpenRange& open : open_) {
      if ((found == nullptr || open.level >= found->level) && test(open)) found = &open;
    }
    return found;
  }

  size_t join_node(size_t parent, const Range& range, int64_t label, bool is_own) {
    const int64_t kind = label_key(range, label);
    const auto key = static_cast<int64_t>(
        mix(mix(range.nests() ? 1 : 2, parent == kNoNode ? 0 : nodes_[parent].key), kind) >> 1);
    const auto [entry, is_new] = numbers_.try_emplace(key, nodes_.size());
    if (is_new) nodes_.push_back({key, parent, range.kind, label, kind});
    Node& node = nodes_[entry->second];
    node.count += is_own ? 1 : 0;
    if (range.duration == kNone) return entry->second;
    const int64_t covered = node.covered.add(range.start, range.end()),
                  added = covered_.add(range.start, range.end());
    if (!is_own) return entry->second;
    node.durations.push_back(range.duration);
    if (range.duration > node.longest_ns) {
      node.longest_ns = range.duration;
      node.longest_start = range.start;
    }
    node.covered_ns += covered;
    node.added_ns += added;
    return entry->second;
  }

  // Many of one label may be open at once, and their node gets what is launched while any is.
  void add_start_end(const Range& range, size_t node) {
    if (nodes_[node].open++ == 0) nodes_[node].work.add(launched_, -1);
    closings_.emplace(range.closes(), node);
    started_.emplace_back(range.closes(), node);
  }

  void close_until(int64_t tick) {
    std::erase_if(open_, [tick](const OpenRange& open) { return open.closes <= tick; });
    while (!started_.empty() && started_.back().first <= tick) started_.pop_back();
    for (; !closings_.empty() && closings_.top().first <= tick; closings_.pop()) {
      Node& node = nodes_[closings_.top().second];
      if (--node.open == 0) node.work.add(launched_);
    }
  }

  std::vector<Node> nodes_;
  IntegerMap<size_t> numbers_;
  Union covered_;
  Launching launched_;
  std::vector<OpenRange> open_;
  std::vector<Closing> started_;  // in order of start, and the last is open
  std::priority_queue<Closing, std::vector<Closing>, std::greater<>> closings_;
};

void grow_trees(Slice& slice, Summary& summary) {
  const Labels labels(slice);
  for (const int64_t process : slice.processes()) {
    const Callers callers(slice, process);
    const ChosenRanges ranges(slice, process, with_forebears(slice, process, callers));
    std::map<int64_t, RangeTree> trees;
    const std::vector<Launched>& launches = launched_by(slice, process);
    auto launch = launches.begin();
    const auto launch_before = [&](int64_t time) {
      for (; launch != launches.end() && launch->start < time; ++launch)
        trees[callers.of(launch->thread)].add(*launch);
    };
    for (const Range* range : ranges.all()) {
      if (!callers.is_shown(*range)) continue;
      launch_before(range->start);
      trees[callers.of(range->thread)].add(*range, labels.of(*range->name), ranges.is_own(*range));
    }
    launch_before(INT64_MAX);
    for (auto& [thread, tree] : trees) tree.write(process, summary["range_nodes"]);
    int64_t total = kNone;
    for_each_chosen(slice, process,
                    [&total](const Operation& work) { total = sum_of(total, work.counted); });
    summary["counted_total"].add({process}, {total});
  }
}

const Deriver::Registration kRangeTree({
    .name = "range_tree",
    .layouts =
        {{"range_nodes", "process, node",
          "max parent, max kind text, max domain text, max label text, sum count, sum covered_ns,"
          "sum added_ns, sum gpu_ns, sum own_gpu_ns, sum operations,"
          "max longest_ns, with longest_start_ns, with longest_process",
          "recorded", Layout::kBySession},
         {"counted_total", "process", "sum gpu_ns", "", Layout::kBySession}},
    .of_slice = grow_trees,
});

}  // namespace
}  // namespace kernwire::engine::derive
