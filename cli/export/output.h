#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "common/os/files.h"

namespace kernwire::cli {

// Where an export writes: one file, or a folder of them. Files get their final names only in
// commit(), so a failure or a kill leaves what was there before. Everything throws Error.
class Output {
 public:
  // A file whose name ends in .gz is compressed. "-", a pipe or a device is written as it comes.
  Output(const std::string& path, bool is_folder);
  ~Output();

  bool is_folder() const { return is_folder_; }
  // In a folder, what follows goes to a new file of this name. Otherwise, it does nothing.
  void begin_file(const std::string& name);
  // Compresses one file whatever its name. Call it before the first write().
  void compress();
  void write(std::string_view bytes);
  void commit();

  // The paths of the files that were written into a folder.
  std::vector<fs::path> paths() const;
  size_t files() const { return files_.size(); }
  int64_t bytes() const { return bytes_; }

 private:
  class File;
  class Compressor;

  void flush(bool is_last = false);

  const bool is_folder_;
  fs::path path_;
  std::vector<std::unique_ptr<File>> files_;
  std::unique_ptr<Compressor> compressor_;
  std::string pending_;
  int64_t bytes_ = 0;
};

}  // namespace kernwire::cli
