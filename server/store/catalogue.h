#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "kernwire/v1/collector.pb.h"
#include "server/store/access_records.h"
#include "server/store/clock_track.h"

namespace kernwire::server {

struct SourceRecord {
  int64_t key = 0;  // unique in the store, for good
  std::string id;
  std::string session;
  int64_t position = 0;  // among its session's sources
  std::string host;
  std::string creator;  // the only one who may add to it
  // Empty for a launch that its agent has not taken up yet.
  std::optional<v1::SourceHeader> header;
  uint64_t sealed_sequence = 0;
  int64_t kernels = 0;               // the catalogue counts only sealed ones
  std::optional<v1::SourceEnd> end;  // with its time on the session's clock
  std::string launch;                // the id of the request that gave it to an agent
  int64_t active_at_ns = 0;  // when it began, or when it ended if it has, by the catalogue's clock
  std::optional<int64_t> clock;         // the clock whose track its segments were sealed with
  std::optional<int64_t> kept_from_ns;  // retention took the records before this session time
  int64_t bytes = 0;
  uint64_t end_sequence = 0;  // of the batch that held `end`

  // A source's creator starts with this while its import has not finished; see staged_imports.h.
  static constexpr std::string_view kStagedPrefix = "import:";
  bool is_staged() const { return creator.starts_with(kStagedPrefix); }
};

struct SessionRecord {
  std::string id;
  std::string name;
  std::string owner;
  std::string command;
  int64_t origin_ns = 0;
  std::map<std::string, std::string> tags;
  v1::LaunchRequest launch;
  std::vector<SourceRecord> sources;
  std::string job;
  bool is_private = false;
};

struct SegmentFile {
  int64_t source = 0;
  int64_t segment = 0;
  uint64_t last_sequence = 0;
  std::string table;
  std::string key;  // in the segment store
  std::optional<int64_t> bytes;
  std::optional<int64_t> checksum;
};

// What sealing made of one journal file.
struct Segment {
  int64_t id = 0;
  uint64_t last_sequence = 0;
  int64_t kernels = 0;
  std::optional<int64_t> until_ns;  // the session time by which its records had been made
  std::vector<SegmentFile> files;
};

// A segment of a session that has not ended, whose records retention may take.
struct SegmentUsage {
  std::string session;
  int64_t source = 0;
  int64_t segment = 0;
  int64_t sealed_at_ns = 0;
  int64_t bytes = 0;
};

struct SessionUsage {
  std::string id;
  std::string owner;
  int64_t bytes = 0;
  int64_t active_at_ns = 0;  // when a source last began, ended, or was sealed while running
  bool has_ended = false;
};

// What the store holds, apart from the records, in SQL that both SQLite and PostgreSQL take. Each
// call is one durable transaction, and throws Error if it fails. Thread-safe.
class Catalogue {
 public:
  explicit Catalogue(SqlDatabase& db) : db_(db), access_(db) {}

  AccessRecords& access() { return access_; }

  // Runs `work` while no collector can add, take up or remove a source or a session.
  void admitting(const std::function<void()>& work) { db_.transaction("sessions", work); }
  // Runs `work` while no collector can change which files this source has.
  void changing_files(int64_t source, const std::function<void()>& work);

  // Creates the session too, unless it exists.
  void add_sources(const SessionRecord& session, const std::vector<SourceRecord>& sources);
  // For a source that was added without its header. If it is the session's only source, this also
  // sets the session's origin.
  void set_header(const SourceRecord& source, const v1::SourceHeader& header);
  void set_end(int64_t source, const v1::SourceEnd& end, uint64_t sequence);
  std::optional<SourceRecord> find_source(const std::string& id);
  bool was_removed(const std::string& source_id);
  // The launches from before this time that some agent has not taken up.
  std::vector<std::string> pending_launches(int64_t before_ns = INT64_MAX);
  // The agents that have not taken this launch up.
  std::vector<std::string> awaited_hosts(const std::string& launch);
  // For sources that have no records. A session that is left with none goes too.
  void remove_sources(const std::string& session, const std::string& launch);
  std::vector<SourceRecord> staged_sources(const std::string& creator);
  // A session that is left with no source goes too.
  void remove_staged(const std::string& creator);

  // The result includes staged sources. If `host` is given, it has only that host's sources.
  std::optional<SessionRecord> find_session(const std::string& id, const std::string& host = {});
  struct Filter {
    std::string id_prefix;
    std::string name;
    std::string owner;
    std::string job;
    std::string viewer;        // leaves out everyone else's private sessions
    bool with_staged = false;  // takes in sessions that have only staged sources
  };
  // Newest first.
  std::vector<std::string> session_ids(const Filter& filter);
  std::vector<std::string> session_names(const std::string& viewer);
  // An empty value removes the tag.
  void set_tags(const std::string& session, const std::map<std::string, std::string>& tags);
  void remove_session(const std::string& id);

  int64_t reserve_segment_id();
  // In one transaction, adds the segment's files and advances the source's sealed sequence to
  // match. Does nothing and returns false if the source has gone, or its sealed sequence is no
  // longer the one in `source`.
  bool publish_segment(const SourceRecord& source, const Segment& segment);
  // Each source's are in the order of its batches. An empty session means all.
  std::vector<SegmentFile> segment_files(const std::string& session);
  std::vector<SegmentFile> files_of_source(int64_t source);
  void set_sizes(const std::vector<SegmentFile>& files);

  // With a host, only those of its sources.
  std::map<int64_t, ClockTrack> clock_tracks(const std::string& session,
                                             const std::string& host = {});
  // Like clock_tracks(), but each track is a single knot that holds only its greatest error.
  std::map<int64_t, ClockTrack> clock_errors(const std::string& session);
  // Binds the source to that clock, and lengthens the clock's track.
  void fix_clock(const SourceRecord& source, int64_t clock, const ClockTrack& new_knots);

  std::vector<SessionUsage> session_usage();
  std::vector<SegmentUsage> expirable_segments();
  // Removes the segment's records and output from the catalogue, but not its facts. Returns the
  // keys of the removed files.
  std::vector<std::string> expire_segment(int64_t source, int64_t segment);

 private:
  SqlDatabase& db_;
  AccessRecords access_;
};

}  // namespace kernwire::server
