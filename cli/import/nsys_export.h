#pragma once

#include "common/import/formats/scratch_file.h"

namespace kernwire::cli {

// Has the nsys on the PATH turn one report into a database. nsys may write beside its input, so it
// gets a copy in a folder of its own, which goes with this object.
class NsysExport {
 public:
  explicit NsysExport(bool is_qdrep);
  NsysExport(const NsysExport&) = delete;
  ~NsysExport() { remove_quietly(folder_); }

  // An empty file, which the caller fills with the report.
  UniqueFd make_report() const;
  // If nsys made no database, throws Error. The message ends so that advice can be appended
  // directly.
  UniqueFd run() const;

 private:
  const readers::ScratchFile namesake_{readers::ScratchFile::Naming::kNamed};
  const fs::path folder_ = fs::absolute(namesake_.path()).concat(".nsys");
  const fs::path report_;
};

}  // namespace kernwire::cli
