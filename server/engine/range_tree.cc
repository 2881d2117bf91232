#include "server/engine/range_tree.h"

#include <algorithm>
#include <map>
#include <queue>
#include <utility>
#include <vector>

namespace kernwire::engine {
namespace {

constexpr int64_t kNone = Appender::kNullValue;
constexpr int64_t kDeepestLevel = 64;
// Only ranges that cross can be so many. Each event looks at all that are open.
constexpr size_t kMostOpen = 256;

// A range, or else a launch. The columns of range_tree.sql, in order.
struct Event {
  int64_t thread, opens, closes, label, nests, duration_ns, gpu_ns, operations;
};

struct Work {
  void add(const Work& more, int64_t times = 1) {
    ns += times * more.ns;
    operations += times * more.operations;
  }

  int64_t ns = 0;
  int64_t operations = 0;
};

// The time in which any of some ranges was open, summed over threads.
struct Coverage {
  void add(const Event& range) {
    if (range.duration_ns == kNone) return;
    const int64_t start = range.opens / 2, end = start + range.duration_ns;
    if (std::exchange(thread, range.thread) != range.thread || reach < start) reach = start;
    ns += std::max(end, reach) - reach;
    reach = std::max(end, reach);
  }

  int64_t thread = kNone;
  int64_t reach = 0;
  int64_t ns = 0;
};

// The ranges of one label under one parent.
struct Node {
  int64_t parent;
  int64_t label;
  Coverage covered;
  Work work;
  int64_t own_ns = 0;
  int64_t open = 0;  // counted only for start/end ranges
};

struct OpenRange {
  int64_t node;
  int64_t level;
  int64_t closes;
  // When the first of it and its ancestors closes.
  int64_t family_closes;
};

class RangeTree {
 public:
  void add(const Event& event) {
    if (std::exchange(thread_, event.thread) != event.thread) close_until(INT64_MAX);
    close_until(event.opens);
    if (event.closes == kNone) return add_launch({event.gpu_ns, event.operations});
    event.nests == 1 ? add_nested(event) : add_start_end(event);
  }

  void write(Database& database) {
    close_until(INT64_MAX);
    // A parent comes before its children.
    for (auto node = nodes_.rbegin(); node != nodes_.rend(); ++node) {
      if (node->parent != kNone) nodes_[node->parent].work.add(node->work);
    }
    Appender tree(database, "main", "range_tree");
    for (int64_t id = 0; const Node& node : nodes_) {
      tree.add_row(id++, unless_null(node.parent), node.label, node.covered.ns, covered_.ns,
                   node.work.ns, node.own_ns, node.work.operations);
    }
    tree.flush();
    Appender members(database, "main", "range_tree_members");
    members.add_columns(members_);
    members.flush();
  }

 private:
  // Lightning's ProfilerStep ends inside a batch that began in it. That batch keeps what lies
  // wholly inside it, but must not adopt the next ProfilerStep.
  bool can_adopt(const OpenRange& open, const Event& range) const {
    return range.closes <= open.closes ||
           (range.opens < open.family_closes && nodes_[open.node].label != range.label);
  }

  template <typename Test>
  const OpenRange* deepest(const Test& test) const {
    const OpenRange* found = nullptr;
    for (const OpenRange& open : open_) {
      if ((found == nullptr || open.level >= found->level) && test(open)) found = &open;
    }
    return found;
  }

  int64_t join_node(int64_t parent, const Event& range) {
    const auto [entry, is_new] =
        node_ids_.try_emplace({parent, range.label, range.nests}, std::ssize(nodes_));
    if (is_new) nodes_.push_back({parent, range.label, {}, {}});
    members_[0].push_back(entry->second);
    members_[1].push_back(range.duration_ns);
    nodes_[entry->second].covered.add(range);
    covered_.add(range);
    return entry->second;
  }

  void add_nested(const Event& range) {
    const OpenRange* adopter =
        deepest([&](const OpenRange& open) { return can_adopt(open, range); });
    const OpenRange parent = adopter != nullptr ? *adopter : OpenRange{kNone, 0, 0, INT64_MAX};
    if (parent.level == kDeepestLevel) return;
    const int64_t node = join_node(parent.node, range);
    if (open_.size() == kMostOpen) return;
    open_.push_back(
        {node, parent.level + 1, range.closes, std::min(range.closes, parent.family_closes)});
  }

  // Many of one label may be open at once, and their node gets what is launched while any is.
  void add_start_end(const Event& range) {
    const int64_t node = join_node(kNone, range);
    if (nodes_[node].open++ == 0) nodes_[node].work.add(launched_, -1);
    closings_.emplace(range.closes, node);
    started_.emplace_back(range.closes, node);
  }

  void add_launch(const Work& work) {
    launched_.add(work);
    if (const OpenRange* owner = deepest([](const OpenRange&) { return true; })) {
      nodes_[owner->node].work.add(work);
      nodes_[owner->node].own_ns += work.ns;
    } else if (!started_.empty()) {
      nodes_[started_.back().second].own_ns += work.ns;
    }
  }

  void close_until(int64_t tick) {
    std::erase_if(open_, [tick](const OpenRange& open) { return open.closes <= tick; });
    while (!started_.empty() && started_.back().first <= tick) started_.pop_back();
    for (; !closings_.empty() && closings_.top().first <= tick; closings_.pop()) {
      Node& node = nodes_[closings_.top().second];
      if (--node.open == 0) node.work.add(launched_);
    }
  }

  using Closing = std::pair<int64_t, int64_t>;  // the tick and node of a start/end range

  std::vector<Node> nodes_;
  std::map<std::tuple<int64_t, int64_t, int64_t>, int64_t> node_ids_;
  std::vector<std::vector<int64_t>> members_{2};
  Coverage covered_;
  Work launched_;
  int64_t thread_ = kNone;
  std::vector<OpenRange> open_;
  std::vector<Closing> started_;  // in order of start, and the last is open
  std::priority_queue<Closing, std::vector<Closing>, std::greater<>> closings_;
};

}  // namespace

void make_range_tree(Database& database, const std::string& select) {
  RangeTree tree;
  database.stream(select, [&tree](const auto&, duckdb_data_chunk chunk) {
    const IntegerColumn threads(chunk, 0), opens(chunk, 1), closes(chunk, 2), labels(chunk, 3),
        nests(chunk, 4), durations(chunk, 5), gpu_times(chunk, 6), operations(chunk, 7);
    for (idx_t row = 0, rows = duckdb_data_chunk_get_size(chunk); row < rows; ++row) {
      tree.add({threads[row], opens[row], closes[row], labels[row], nests[row], durations[row],
                gpu_times[row], operations[row]});
    }
  });
  database.execute(
      "CREATE TABLE main.range_tree (node BIGINT, parent BIGINT, label_id BIGINT,"
      "  covered_ns BIGINT, all_covered_ns BIGINT, gpu_ns BIGINT, own_gpu_ns BIGINT,"
      "  operations BIGINT);"
      "CREATE TABLE main.range_tree_members (node BIGINT, duration_ns BIGINT)");
  tree.write(database);
}

}  // namespace kernwire::engine
