#include "cli/import/nsys_export.h"

#include <fcntl.h>
#include <fmt/format.h>

#include "common/os/spawn.h"
#include "common/text/text.h"

namespace kernwire::cli {
namespace {

constexpr size_t kShownOutputBytes = 600;

}  // namespace

// nsys goes by the extension.
NsysExport::NsysExport(bool is_qdrep)
    : report_(folder_ / (is_qdrep ? "report.qdrep" : "report.nsys-rep")) {
  make_private_directory(folder_);
}

UniqueFd NsysExport::make_report() const {
  return open_file(report_, O_WRONLY | O_CREAT | O_EXCL);
}

UniqueFd NsysExport::run() const {
  const fs::path exported = folder_ / "report.sqlite";
  const UniqueFd nothing = open_file("/dev/null", O_RDONLY);
  const UniqueFd output = open_file(folder_ / "output", O_WRONLY | O_CREAT);
  int status = 0;
  try {
    status = wait_for_exit(spawn({.argv = {"nsys", "export", "--type", "sqlite", "--quiet", "true",
                                           "--output", exported, report_},
                                  .environment = Environment::current(),
                                  .stdio = {nothing.get(), output.get(), output.get()}}));
  } catch (const SpawnError& error) {
    throw Error(ErrorCode::kPrecondition,
                fmt::format("only nsys can read an Nsight Systems report, and it {}. ",
                            error.error_number == ENOENT
                                ? "is not on the PATH"
                                : "can't be run (" + errno_text(error.error_number) + ")"));
  }
  if (status == 0 && fs::exists(exported)) return open_file(exported, O_RDONLY);
  std::string said = read_file(folder_ / "output").value_or("");
  said.erase(0, said.size() - std::min(said.size(), kShownOutputBytes));
  throw Error(ErrorCode::kPrecondition,
              fmt::format("`nsys export` ended with status {}, saying: {}\n", status,
                          printable(trim(said), true)));
}

}  // namespace kernwire::cli
