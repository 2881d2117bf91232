#include "server/query/summary_shelf.h"

#include <fcntl.h>
#include <re2/re2.h>

#include <set>

#include "common/os/error.h"
#include "common/os/ids.h"

namespace kernwire::server {
namespace {

// A summary's file name ends with its segment. Or it ends with its unit's first source, its start
// and the logarithm of its length.
const RE2 kOfPiece(R"([a-z_]+\.(\d+))");
const RE2 kOfSlices(R"([a-z_]+\.(\d+)\.([0-9a-f]+)\.(\d+))");

}  // namespace

// It is not synced: a summary has a checksum, and one that is lost is made again.
bool keep_summary(const Store& store, const Snapshot& snapshot,
                  const internal::SummaryToKeep& summary) {
  if (std::ranges::count(snapshot.sessions, summary.session(), &SessionRecord::id) == 0 ||
      !(RE2::FullMatch(summary.name(), kOfPiece) || RE2::FullMatch(summary.name(), kOfSlices))) {
    throw Error(ErrorCode::kInternal, "the SQL engine gave a summary that is not its own.");
  }
  const fs::path folder = store.summary_folder(summary.session());
  const fs::path partial = folder / ("new-" + new_source_id());
  try {
    make_directories(folder);
    write_all(open_file(partial, O_WRONLY | O_CREAT).get(), summary.bytes(), partial.native());
    fs::rename(partial, folder / summary.name());
    return true;
  } catch (const std::exception&) {
    remove_quietly(partial);
    return false;
  }
}

void remove_outdated_summaries(const Store& store, const Snapshot& snapshot) {
  if (snapshot.sessions.empty()) return;
  std::set<int64_t> segments;
  for (const SegmentFile& file : snapshot.segment_files) segments.insert(file.segment);
  std::map<int64_t, int64_t> kept_from;
  for (const SourceRecord& source : snapshot.sessions.front().sources) {
    if (source.kept_from_ns) kept_from[source.key] = *source.kept_from_ns;
  }
  const auto is_outdated = [&](const std::string& name) {
    int64_t number = 0;
    uint64_t from = 0;
    int bits = 0;
    if (RE2::FullMatch(name, kOfPiece, &number)) return !segments.contains(number);
    return RE2::FullMatch(name, kOfSlices, &number, RE2::Hex(&from), &bits) &&
           kept_from.contains(number) && bits < 63 &&
           static_cast<int64_t>(from + (uint64_t{1} << bits)) <= kept_from[number];
  };
  for (const fs::path& file : list_directory(store.summary_folder(snapshot.sessions.front().id))) {
    if (is_outdated(file.filename())) remove_quietly(file);
  }
}

}  // namespace kernwire::server
