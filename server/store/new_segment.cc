#include "server/store/new_segment.h"

#include <fmt/format.h>

#include "common/os/checksum.h"
#include "server/base/parallel.h"

namespace kernwire::server {

NewSegment::NewSegment(Store& store, uint64_t last_sequence)
    : store_(store),
      segment_{.id = store.sealing().reserve_segment(), .last_sequence = last_sequence},
      folder_(store.scratch_directory() / std::to_string(segment_.id)) {
  try {
    make_directories(folder_);
  } catch (const Error&) {
    store_.sealing().abandon_segment(segment_);
    throw;
  }
}

NewSegment::~NewSegment() {
  if (!is_kept_) store_.sealing().abandon_segment(segment_);
  remove_quietly(folder_);
}

void NewSegment::put_files(const SourceRecord& source) {
  const std::vector<fs::path> made = list_directory(folder_);
  for (const fs::path& path : made) {
    const std::string table = path.stem();
    segment_.files.push_back({source.key, segment_.id, segment_.last_sequence, table,
                              fmt::format("{}/session={}/{}{}", table, source.session, segment_.id,
                                          path.extension().native()),
                              fs::file_size(path), crc_of_file(path)});
  }
  in_parallel(made.size(), store_.segments().transfers_at_once(),
              [&](size_t i) { store_.segments().put(made[i], segment_.files[i].key); });
}

}  // namespace kernwire::server
