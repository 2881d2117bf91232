#include "server/engine/jobs.h"
#include "server/engine/segment_file.h"
#include "server/engine/snapshot.h"

namespace kernwire::engine {

void recode(const internal::RecodeJob& job) {
  Database database(kSegmentMemoryBytes);
  const Loader loader(database, 0);
  int number = 0;
  for (const internal::TableFile& file : enter_folder_of_files(job.files())) {
    write_table(database, stored_table(file.table()), stored_rows(file.table(), {file}),
                fs::path(job.directory()) / std::to_string(number++));
  }
}

}  // namespace kernwire::engine
