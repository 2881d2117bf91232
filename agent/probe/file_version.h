// A file's version tells the helper whether the file on disk is the one that a process loaded. It
// is the build id, or for a file that has none, its size and time.
#pragma once

#include <sys/stat.h>

#include <string>
#include <string_view>

namespace kernwire::probe {

inline std::string version_by_build_id(std::string_view id) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string version;
  for (const unsigned char byte : id) version += {kDigits[byte >> 4], kDigits[byte & 15]};
  return version;
}

inline std::string version_by_status(const struct stat& file) {
  return std::to_string(file.st_size) + "-" + std::to_string(file.st_mtim.tv_sec) + "." +
         std::to_string(file.st_mtim.tv_nsec);
}

}  // namespace kernwire::probe
