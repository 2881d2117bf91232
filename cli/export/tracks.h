#pragma once

#include <unordered_set>

#include "cli/export/lanes.h"
#include "cli/export/session_facts.h"

namespace kernwire::cli {

// The tracks of one file. Tells the writer of each when it is first used.
class Tracks {
 public:
  struct Place {
    enum Kind { kThread, kPythonFrames, kStream, kWaits } kind;
    std::optional<int64_t> device;  // none for a thread
    std::optional<int64_t> id;

    bool is_on_cpu() const { return kind == kThread || kind == kPythonFrames; }
    auto operator<=>(const Place&) const = default;
  };

  Tracks(SessionFacts& facts, TraceWriter& writer) : facts_(facts), writer_(writer) {}

  // Ends the previous process's tracks.
  void begin_process(int64_t number);
  // See Lanes::place().
  const Track& place(const Place& place, int64_t start, int64_t end);

 private:
  static constexpr int32_t kFirstMadeUpId = 5'000'000;  // above any that Linux gives

  struct Row {
    Lanes lanes;
    std::map<size_t, Track> tracks;
  };

  int32_t claim_id(std::optional<int64_t> wanted, std::unordered_set<int64_t>& taken);
  int32_t group_of(const Place& place);
  std::string name_of(const Place& place, size_t lane) const;

  SessionFacts& facts_;
  TraceWriter& writer_;
  const SessionFacts::Process* process_ = nullptr;
  std::map<Place, Row> rows_;
  std::map<std::pair<bool, std::optional<int64_t>>, int32_t> groups_;
  uint64_t tracks_ = 0;
  std::unordered_set<int64_t> pids_, tids_;
  int32_t next_made_up_id_ = kFirstMadeUpId;
};

}  // namespace kernwire::cli
