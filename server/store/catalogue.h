#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "common/files.h"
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
  int64_t kernels = 0;                  // the catalogue counts only sealed ones
  std::optional<v1::SourceEnd> end;     // with its time on the session's clock
  std::string launch;                   // the id of the request that gave it to an agent
  int64_t active_at_ns = 0;             // when it began or, if it has, ended, by our clock
  std::optional<int64_t> clock;         // whose track its segments were sealed with
  std::optional<int64_t> kept_from_ns;  // retention took the records before this session time
  int64_t bytes = 0;
  uint64_t end_sequence = 0;  // of the batch that held `end`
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
  uint64_t last_sequence = 0;
  int64_t kernels = 0;
  std::optional<int64_t> until_ns;  // the session time by which its records had been made
  std::vector<SegmentFile> files;
  std::optional<int64_t> clock;
  ClockTrack new_knots;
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

// What the store holds, apart from the records. Each call is one durable transaction, and throws
// Error if it fails. Thread-safe.
class Catalogue {
 public:
  virtual ~Catalogue() = default;

  virtual AccessRecords& access() = 0;

  // Creates the session too, unless it exists.
  virtual void add_sources(const SessionRecord& session,
                           const std::vector<SourceRecord>& sources) = 0;
  // For a source that was added without its header. One that is alone sets the session's origin.
  virtual void set_header(const SourceRecord& source, const v1::SourceHeader& header) = 0;
  virtual void set_end(int64_t source, const v1::SourceEnd& end, uint64_t sequence) = 0;
  virtual std::optional<SourceRecord> find_source(const std::string& id) = 0;
  virtual bool was_removed(const std::string& source_id) = 0;
  // The launches that some agent has not taken up.
  virtual std::vector<std::string> pending_launches() = 0;
  // For sources that have no records. A session that is left with none goes too.
  virtual void remove_sources(const std::string& session, const std::string& launch) = 0;

  virtual std::optional<SessionRecord> find_session(const std::string& id) = 0;
  struct Filter {
    std::string id_prefix;
    std::string name;
    std::string owner;
    std::string job;
    std::string viewer;  // leaves out everyone else's private sessions
  };
  // Newest first.
  virtual std::vector<std::string> session_ids(const Filter& filter) = 0;
  virtual std::vector<std::string> session_names(const std::string& viewer) = 0;
  // An empty value removes the tag.
  virtual void set_tags(const std::string& session,
                        const std::map<std::string, std::string>& tags) = 0;
  virtual void remove_session(const std::string& id) = 0;

  virtual int64_t reserve_segment_id() = 0;
  // Lists the files, and moves the source's sealed sequence up to theirs, at once.
  virtual void publish_segment(const SourceRecord& source, const Segment& segment) = 0;
  // In the order of sealing. An empty session means all.
  virtual std::vector<SegmentFile> segment_files(const std::string& session) = 0;
  virtual void set_sizes(const std::vector<SegmentFile>& files) = 0;
  virtual std::map<int64_t, ClockTrack> clock_tracks(const std::string& session) = 0;

  virtual std::vector<SessionUsage> session_usage() = 0;
  virtual std::vector<SegmentUsage> expirable_segments() = 0;
  // Unlists its records and output, but not its facts. Returns the keys of those files.
  virtual std::vector<std::string> expire_segment(int64_t source, int64_t segment) = 0;

  // Writes a consistent copy, as a new file.
  virtual void copy_to(const fs::path& path) = 0;
};

// Creates or migrates the file. Throws Error if a newer Kernwire wrote it.
std::unique_ptr<Catalogue> open_sqlite_catalogue(const fs::path& path);

}  // namespace kernwire::server
