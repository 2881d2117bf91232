#include "server/engine/collectives/table.h"

#include <map>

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
  kColumns
};

class WaitTable {
 public:
  void read(duckdb_data_chunk chunk) {
    std::vector<IntegerColumn> columns;
    columns.reserve(kColumns);
    for (idx_t column = 0; column < kColumns; ++column) columns.emplace_back(chunk, column);
    for (idx_t row = 0; row < duckdb_data_chunk_get_size(chunk); ++row) {
      const auto at = [&](Column column) { return columns[column][row]; };
      const auto member = static_cast<size_t>(at(kMember));
      members_.resize(std::max(members_.size(), member + 1));
      members_[member] = {unless_null(at(kClock)), at(kIsComplete) == 1};
      const auto meaning = static_cast<Meaning>(at(kMeaning));
      const auto [place, is_new] = channel_numbers_.try_emplace(at(kChannel), channels_.size());
      if (is_new) channels_.push_back({meaning, at(kHasGroup) == 1});
      if (meaning == Meaning::kSend || meaning == Meaning::kReceive)
        channels_[place->second].meaning = Meaning::kExchange;
      channel_of_call_.push_back(place->second);
      calls_.push_back({.id = at(kId),
                        .member = member,
                        .stream = at(kStream),
                        .start = at(kStart),
                        .end = at(kStart) + at(kDuration),
                        .bytes = unless_null(at(kBytes)),
                        .sequence = unless_null(at(kSequence)),
                        .meaning = meaning});
    }
  }

  void work_out() {
    std::map<std::pair<size_t, size_t>, Calls> lists;
    for (size_t i = 0; i < calls_.size(); ++i)
      lists[{channel_of_call_[i], calls_[i].member}].push_back(&calls_[i]);
    for (auto& [key, list] : lists) {
      std::ranges::sort(list, {},
                        [](const Call* call) { return std::pair(call->end, call->start); });
      channels_[key.first].lists.push_back(std::move(list));
    }
    std::erase_if(channels_, [](const Channel& channel) { return channel.lists.size() < 2; });
    find_waits(members_, channels_, calls_);
  }

  void write(Appender& table) const {
    for (const Call& call : calls_) {
      if (!call.waited) continue;
      table.add_row(call.id, call.waited, std::optional<int64_t>(call.waited_for), call.delayed,
                    call.lateness, static_cast<int64_t>(call.came_last),
                    static_cast<int64_t>(call.is_pairwise), call.meeting);
    }
    table.flush();
  }

 private:
  std::vector<Member> members_;
  std::vector<Call> calls_;
  std::vector<Channel> channels_;
  std::map<int64_t, size_t> channel_numbers_;
  std::vector<size_t> channel_of_call_;
};

}  // namespace

void make_collective_waits(Database& database, const std::string& select) {
  WaitTable waits;
  database.stream(select, [&waits](const auto&, duckdb_data_chunk chunk) { waits.read(chunk); });
  waits.work_out();
  database.execute(
      "CREATE TABLE main.collective_waits (id BIGINT, waited_ns BIGINT, waited_for BIGINT,"
      "  delayed_ns BIGINT, lateness_ns BIGINT, came_last BOOLEAN, is_pairwise BOOLEAN,"
      "  meeting BIGINT)");
  Appender table(database, "main", "collective_waits");
  waits.write(table);
}

}  // namespace kernwire::engine
