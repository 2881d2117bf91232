#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "common/files.h"
#include "kernwire/v1/collector.pb.h"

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
  int64_t kernels = 0;  // the catalogue counts only sealed ones
  std::optional<v1::SourceEnd> end;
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
};

struct SegmentFile {
  int64_t source = 0;
  int64_t segment = 0;
  uint64_t last_sequence = 0;
  std::string table;
  std::string key;  // in the segment store
};

struct TokenRecord {
  v1::TokenInfo info;
  std::string secret_hash;
};

// What the store holds, apart from the records. Each call is one durable transaction, and throws
// Error if it fails. Thread-safe.
class Catalogue {
 public:
  virtual ~Catalogue() = default;

  // Creates the session too, unless it exists. Returns the source with its key and position.
  virtual SourceRecord add_source(const SessionRecord& session, SourceRecord source) = 0;
  // For a source that was added without its header. The first one sets the session's origin.
  virtual void set_header(const SourceRecord& source, const v1::SourceHeader& header) = 0;
  virtual void set_end(int64_t source, const v1::SourceEnd& end) = 0;
  virtual std::optional<SourceRecord> find_source(const std::string& id) = 0;
  virtual bool was_removed(const std::string& source_id) = 0;

  virtual std::optional<SessionRecord> find_session(const std::string& id) = 0;
  struct Filter {
    std::string id_prefix;
    std::string name;
    std::string owner;
  };
  // Newest first.
  virtual std::vector<std::string> session_ids(const Filter& filter) = 0;
  virtual std::vector<std::string> session_names() = 0;
  // An empty value removes the tag.
  virtual void set_tags(const std::string& session,
                        const std::map<std::string, std::string>& tags) = 0;
  virtual void remove_session(const std::string& id) = 0;

  virtual int64_t reserve_segment_id() = 0;
  // Lists the files, and moves the source's sealed sequence up to theirs, at once.
  virtual void publish_segment(int64_t source, uint64_t last_sequence, int64_t kernels,
                               const std::vector<SegmentFile>& files) = 0;
  // In the order of sealing. An empty session means all.
  virtual std::vector<SegmentFile> segment_files(const std::string& session) = 0;

  virtual void add_token(const TokenRecord& token) = 0;
  virtual std::optional<v1::TokenInfo> find_token(const std::string& secret_hash) = 0;
  virtual std::vector<v1::TokenInfo> tokens() = 0;
  virtual bool remove_token(const std::string& id) = 0;
};

// Creates or migrates the file. Throws Error if a newer Kernwire wrote it.
std::unique_ptr<Catalogue> open_sqlite_catalogue(const fs::path& path);

}  // namespace kernwire::server
