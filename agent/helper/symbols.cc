#include <fmt/format.h>

#include <iostream>
#include <map>

#include "agent/helper/jobs.h"
#include "agent/helper/symbol_file.h"
#include "agent/probe/file_version.h"

namespace kernwire::helper {
namespace {

// Each holds descriptors and memory.
constexpr size_t kMostOpenFiles = 256;
constexpr size_t kLongestField = 8 << 10;

class SymbolFiles {
 public:
  // Null unless the very file that the process loaded can be read.
  const SymbolFile* find(const agent::CodeAddress& code) {
    if (files_.size() >= kMostOpenFiles) files_.clear();
    std::shared_ptr<SymbolFile>& file = files_[{code.path, code.version}];
    if (!file) file = open_version(code.path, code.version);
    // The process may be in a container, with files of its own.
    if (!file)
      file = open_version(fmt::format("/proc/{}/root{}", code.pid, code.path), code.version);
    return file.get();
  }

 private:
  static std::shared_ptr<SymbolFile> open_version(const std::string& path,
                                                  const std::string& version) {
    struct stat status{};
    if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return nullptr;
    std::shared_ptr<SymbolFile> file = SymbolFile::open(path);
    const bool is_same = file && !version.empty() &&
                         (version == probe::version_by_build_id(file->build_id()) ||
                          version == probe::version_by_status(status));
    return is_same ? file : nullptr;
  }

  std::map<std::pair<std::string, std::string>, std::shared_ptr<SymbolFile>> files_;
};

std::string field(std::string text) {
  text.resize(std::min(text.size(), kLongestField));
  std::ranges::replace_if(text, [](char c) { return c == '\t' || c == '\n'; }, ' ');
  return text;
}

}  // namespace

int find_symbols() {
  SymbolFiles files;
  for (agent::CodeAddress code; std::getline(std::cin, code.path, '\0') &&
                                std::getline(std::cin, code.version, '\0') &&
                                (std::cin >> code.pid >> code.address).ignore();) {
    std::cout << "\nplaces";
    if (const SymbolFile* file = files.find(code)) {
      for (const agent::SourcePlace& place : file->places_at(code.address)) {
        std::cout << "\tfunction=" << field(place.function) << "\tfile=" << field(place.file)
                  << "\tline=" << place.line;
      }
    }
    std::cout << '\n' << std::flush;
  }
  return 0;
}

}  // namespace kernwire::helper
