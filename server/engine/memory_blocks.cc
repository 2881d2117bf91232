#include "server/engine/memory_blocks.h"

#include <map>
#include <span>

#include "server/engine/derive/piece.h"

namespace kernwire::engine {
namespace {

using derive::kNone;
using derive::least_of;
using derive::or_zero;
using derive::sum_of;

// What a row of memory_blocks.sql is.
enum Role : int8_t { kFree = -1, kChosenInstant = 0, kAllocation = 1, kResumption = 2 };

using Pool = std::pair<int64_t, int64_t>;  // a device and a kind of memory

struct Event {
  int64_t time;
  Pool pool;
  int64_t bytes;
  bool is_free;
};

// The events of one slot at one time. They have no order, so only their balance counts.
struct Instant {
  explicit Instant(std::span<const Event> events) : time(events.front().time) {
    int64_t fewest = kNone, most = kNone;
    for (const Event& event : events) {
      fewest = least_of(fewest, event.bytes);
      most = std::max(most, event.bytes);
      ++(event.is_free ? frees : allocations);
      if (event.is_free) continue;
      pool = {std::max(pool.first, event.pool.first), std::max(pool.second, event.pool.second)};
      bytes = std::max(bytes, event.bytes);
      allocated_bytes = sum_of(allocated_bytes, event.bytes);
    }
    balance = allocations != frees                ? allocations - frees
              : fewest < most && allocations == 1 ? 1
                                                  : 0;
  }

  int64_t time;
  int64_t allocations = 0, frees = 0, balance = 0;
  Pool pool = {kNone, kNone};
  int64_t bytes = kNone, allocated_bytes = kNone;
};

// Within an instant: blocks that were lost from sight, frees, allocations, and frees of those.
enum Turn : uint8_t { kLost, kFreed, kAllocated, kFreedAtOnce };

struct Totals {
  std::vector<int64_t> chosen;                              // times, in order
  std::vector<std::tuple<int64_t, Turn, int64_t>> changes;  // with their times and bytes
  int64_t live_bytes = 0, live = 0, allocations = 0, frees = 0, allocated_bytes = kNone;
};

class ProcessMemory {
 public:
  ProcessMemory(int64_t process, bool is_filtered) : process_(process), is_filtered_(is_filtered) {}

  int64_t process() const { return process_; }

  // They must come in order of time, and frees first.
  void add(int64_t role, int64_t time, const Pool& pool, int64_t slot_device, int64_t address,
           int64_t bytes) {
    if (role == kResumption) return resumptions_.push_back(time);
    if (role == kChosenInstant) return pools_[pool].chosen.push_back(time);
    // What a free must share with its allocation.
    std::array slot = {slot_device, kNone, address};
    if (address == kNone) {
      // With no addresses, the blocks of each size form a stack, and a free takes the top one.
      int64_t& depth = depths_[{pool, bytes}];
      slot = {pool.first, bytes == kNone ? -1 : bytes, role == kFree ? depth-- : ++depth};
    }
    slots_[slot].push_back({time, pool, bytes, role == kFree});
  }

  void write(Appender& table) {
    for (const auto& [slot, events] : slots_) follow(events);
    for (auto& [pool, totals] : pools_) {
      std::ranges::sort(totals.changes);
      int64_t level = 0, peak = kNone, peak_time = kNone;
      for (const auto& [time, turn, bytes] : totals.changes) {
        level = sum_of(level, bytes);
        // The higher of the levels before and after each change.
        const int64_t higher = sum_of(level, -std::min<int64_t>(or_zero(bytes), 0));
        if (turn == kLost || !is_chosen(totals, time) || (higher <= peak && peak_time != kNone))
          continue;
        peak = bytes == kNone && peak == kNone ? kNone : higher;
        peak_time = time;
      }
      if (peak_time == kNone && totals.allocations == 0) continue;
      table.add_row(process_, unless_null(pool.first), unless_null(pool.second), unless_null(peak),
                    unless_null(peak_time), totals.live_bytes, totals.live, totals.allocations,
                    totals.frees, unless_null(totals.allocated_bytes));
    }
  }

 private:
  bool is_chosen(const Totals& totals, int64_t time) const {
    return !is_filtered_ || std::ranges::binary_search(totals.chosen, time);
  }

  void follow(std::span<const Event> events) {
    std::vector<Instant> instants;
    while (!events.empty()) {
      size_t count = 1;
      while (count < events.size() && events[count].time == events[0].time) ++count;
      instants.emplace_back(events.first(count));
      events = events.subspan(count);
    }
    bool stays = false;
    for (size_t i = 0; i < instants.size(); ++i) {
      if (instants[i].balance != 0) stays = instants[i].balance > 0;
      if (instants[i].allocations > 0)
        add_block(instants[i], stays, i + 1 < instants.size() ? &instants[i + 1] : nullptr);
    }
  }

  // A block whose free was not seen counts until its address is used again, or recording resumes.
  void add_block(const Instant& block, bool stays, const Instant* next) {
    const bool was_freed = !stays || (next != nullptr && next->frees > 0);
    int64_t end = !stays ? block.time : next != nullptr ? next->time : kNone;
    const auto resumed = std::ranges::upper_bound(resumptions_, block.time);
    if (!was_freed && resumed != resumptions_.end()) end = least_of(end, *resumed);
    Totals& totals = pools_[block.pool];
    totals.changes.emplace_back(block.time, kAllocated, block.bytes);
    if (end != kNone) {
      totals.changes.emplace_back(end,
                                  end == block.time ? kFreedAtOnce
                                  : was_freed       ? kFreed
                                                    : kLost,
                                  block.bytes == kNone ? kNone : -block.bytes);
    }
    if (!is_chosen(totals, block.time)) return;
    totals.live += end == kNone ? 1 : 0;
    totals.live_bytes = sum_of(totals.live_bytes, end == kNone ? block.bytes : 0);
    totals.allocations += block.allocations;
    totals.frees += block.allocations - (was_freed ? 0 : 1);
    totals.allocated_bytes = sum_of(totals.allocated_bytes, block.allocated_bytes);
  }

  int64_t process_;
  bool is_filtered_;
  boost::unordered_flat_map<std::array<int64_t, 3>, std::vector<Event>> slots_;
  std::map<std::pair<Pool, int64_t>, int64_t> depths_;
  std::vector<int64_t> resumptions_;
  std::map<Pool, Totals> pools_;
};

}  // namespace

void make_memory_blocks(Database& database, const std::string& select) {
  database.execute(
      "CREATE TABLE main.memory_blocks (process BIGINT, device BIGINT, kind_number BIGINT, "
      "peak_bytes BIGINT,"
      "  peak_time_ns BIGINT, live_at_exit_bytes BIGINT, live_at_exit BIGINT, allocations BIGINT, "
      "frees BIGINT,"
      "  allocated_bytes BIGINT)");
  // The query's own connection is busy until its last row.
  Database writer = database.connect();
  Appender table(writer, "main", "memory_blocks");
  std::optional<ProcessMemory> memory;
  derive::for_each_row<9>(
      database, select,
      [&](int64_t process, int64_t time, int64_t role, int64_t device, int64_t kind,
          int64_t slot_device, int64_t address, int64_t bytes, int64_t is_filtered) {
        if (memory && memory->process() != process)
          std::exchange(memory, std::nullopt)->write(table);
        if (!memory) memory.emplace(process, is_filtered == 1);
        memory->add(role, time, {device, kind}, slot_device, address, bytes);
      });
  if (memory) memory->write(table);
  table.flush();
}

}  // namespace kernwire::engine
