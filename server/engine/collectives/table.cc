#include "server/engine/collectives/table.h"

#include <array>
#include <deque>
#include <map>

#include "server/base/nearly_sorted.h"
#include "server/engine/collectives/matcher.h"

namespace kernwire::engine {
namespace {

using collectives::Call;
using collectives::Calls;
using collectives::Channel;
using collectives::Meaning;
using collectives::Member;

enum Column : uint8_t {
  kId,
  kMember,
  kClock,
  kIsComplete,
  kChannel,
  kHasGroup,
  kMeaning,
  kStream,
  kStart,
  kDuration,
  kBytes,
  kSequence,
  kIsChosen,
  kColumns
};

constexpr int64_t kNull = Appender::kNullValue;
// These keep sums of times within 64 bits.
constexpr int64_t kLatestStart = int64_t{1} << 60;
constexpr int64_t kLongestCall = int64_t{1} << 46;

class WaitTable {
 public:
  void read(duckdb_data_chunk chunk) {
    std::vector<IntegerColumn> columns;
    columns.reserve(kColumns);
    for (idx_t column = 0; column < kColumns; ++column) columns.emplace_back(chunk, column);
    for (idx_t row = 0, rows = duckdb_data_chunk_get_size(chunk); row < rows; ++row) {
      const auto at = [&](Column column) { return columns[column][row]; };
      const auto member = static_cast<size_t>(at(kMember));
      const bool can_match = at(kMeaning) != kNull && at(kStart) >= -kLatestStart &&
                             at(kStart) <= kLatestStart && at(kDuration) >= 0 &&
                             at(kDuration) <= kLongestCall;
      is_chosen_.push_back(at(kIsChosen) == 1);
      Call& call = calls_.emplace_back(Call{.id = at(kId),
                                            .member = member,
                                            .stream = at(kStream),
                                            .start = at(kStart),
                                            .bytes = unless_null(at(kBytes)),
                                            .sequence = unless_null(at(kSequence))});
      if (!can_match) continue;
      call.end = call.start + at(kDuration);
      call.meaning = static_cast<Meaning>(at(kMeaning));
      members_.resize(std::max(members_.size(), member + 1));
      members_[member] = {unless_null(at(kClock)), at(kIsComplete) == 1};
      const auto [place, is_new] = channel_numbers_.try_emplace(at(kChannel), channels_.size());
      if (is_new) channels_.push_back({call.meaning, at(kHasGroup) == 1});
      if (call.meaning == Meaning::kSend || call.meaning == Meaning::kReceive)
        channels_[place->second].meaning = Meaning::kExchange;
      lists_[{place->second, member}].push_back(&call);
    }
  }

  void work_out() {
    for (auto& [key, list] : lists_) {
      server::sort_nearly_sorted(list, [](const Call* a, const Call* b) {
        return std::pair(a->end, a->start) < std::pair(b->end, b->start);
      });
      channels_[key.first].lists.push_back(std::move(list));
    }
    std::erase_if(channels_, [](const Channel& channel) { return channel.lists.size() < 2; });
    find_waits(members_, channels_);
  }

  void write(Appender& table) const {
    constexpr size_t kRowsAtOnce = 2048;
    std::vector<std::vector<int64_t>> columns;
    for (size_t i = 0; i < calls_.size(); ++i) {
      const Call& call = calls_[i];
      const auto if_matched = [&call](int64_t value) { return call.waited ? value : kNull; };
      const auto row = std::to_array<int64_t>(
          {call.id, static_cast<int64_t>(call.member), call.start, is_chosen_[i],
           call.sequence.has_value(), call.waited.value_or(kNull),
           call.waited_for ? static_cast<int64_t>(*call.waited_for) : kNull,
           if_matched(call.delayed), if_matched(call.lateness), if_matched(call.came_last),
           if_matched(call.is_pairwise), if_matched(call.meeting)});
      columns.resize(row.size());
      for (size_t column = 0; column < row.size(); ++column) columns[column].push_back(row[column]);
      if (columns.front().size() < kRowsAtOnce && i + 1 < calls_.size()) continue;
      table.add_columns(columns);
      for (std::vector<int64_t>& column : columns) column.clear();
    }
    table.flush();
  }

 private:
  std::vector<Member> members_;
  std::deque<Call> calls_;
  std::vector<bool> is_chosen_;
  std::vector<Channel> channels_;
  std::map<int64_t, size_t> channel_numbers_;
  std::map<std::pair<size_t, size_t>, Calls> lists_;  // by channel and member
};

}  // namespace

void make_collective_waits(Database& database, const std::string& select) {
  WaitTable waits;
  database.stream(select, [&waits](const auto&, duckdb_data_chunk chunk) { waits.read(chunk); });
  waits.work_out();
  database.execute(
      "CREATE TABLE main.collective_waits (id BIGINT, member BIGINT, start_ns BIGINT,"
      "  chosen BOOLEAN, is_numbered BOOLEAN, waited_ns BIGINT, waited_for BIGINT,"
      "  delayed_ns BIGINT, lateness_ns BIGINT, came_last BOOLEAN, is_pairwise BOOLEAN,"
      "  meeting BIGINT)");
  Appender table(database, "main", "collective_waits");
  waits.write(table);
}

}  // namespace kernwire::engine
