#include "agent/host/cupti_finder.h"

#include <fmt/format.h>
#include <glob.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <set>

#include "agent/host/inspector.h"
#include "common/text/text.h"

namespace kernwire::agent {
namespace {

constexpr int64_t kOldestForCounters = 24;  // 12.6
constexpr int kMostLinks = 40;

std::string library_path_of(const Environment& environment) {
  return "LD_LIBRARY_PATH=" + environment.get("LD_LIBRARY_PATH");
}

// Newest first, by the version numbers in their names.
std::vector<fs::path> matching(const fs::path& literal, const std::string& pattern) {
  std::string escaped;
  for (const char c : literal.native()) escaped += {'\\', c};
  glob_t found{};
  glob((escaped + "/" + pattern).c_str(), GLOB_NOSORT, nullptr, &found);
  std::vector<fs::path> paths(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  globfree(&found);
  std::ranges::sort(paths, [](const fs::path& a, const fs::path& b) {
    return strverscmp(a.c_str(), b.c_str()) > 0;
  });
  return paths;
}

void add_matching(std::vector<fs::path>& folders, const fs::path& root,
                  std::initializer_list<const char*> patterns) {
  if (root.empty()) return;
  for (const char* pattern : patterns) {
    std::ranges::copy(matching(root, pattern), std::back_inserter(folders));
  }
}

void add_wheels(std::vector<fs::path>& folders, const fs::path& root) {
  add_matching(folders, root,
               {"lib/python*/*-packages/nvidia/cu1[0-9]/lib",
                "lib/python*/*-packages/nvidia/cuda_cupti/lib"});
}

void add_installation(std::vector<fs::path>& folders, const fs::path& root) {
  add_wheels(folders, root);
  add_matching(folders, root, {"extras/CUPTI/lib64", "lib64", "lib", "targets/*/lib"});
}

std::vector<fs::path> folders_to_search(const Environment& environment, const fs::path& cudart,
                                        const fs::path& executable, const fs::path& root) {
  std::vector<fs::path> folders;
  if (!cudart.empty()) {
    const fs::path beside = cudart.parent_path();
    folders = {beside, beside / "../../cuda_cupti/lib", beside / "../extras/CUPTI/lib64"};
  }
  // The first libcupti.so.12 to load serves the whole process, and a later `import torch` fails
  // on one that is older than its wheel's.
  add_wheels(folders, executable.lexically_normal().parent_path().parent_path());
  for (const std::string& folder : split(environment.get("LD_LIBRARY_PATH"), ':')) {
    folders.emplace_back(folder);
  }
  for (const char* name : {"VIRTUAL_ENV", "CONDA_PREFIX", "CUDA_HOME", "CUDA_PATH"}) {
    add_installation(folders, environment.get(name));
  }
  for (const char* parent : {"usr/local", "opt"}) {
    for (const fs::path& toolkit : matching(root / parent, "cuda*"))
      add_installation(folders, toolkit);
  }
  add_matching(folders, root / "usr", {"lib/*-linux-gnu", "lib64"});
  return folders;
}

// Relative entries of the PATH are passed over, since the process may be in another folder.
fs::path python_on_path(const Environment& environment) {
  std::error_code error;
  for (const fs::path candidate : program_candidates("python3", environment)) {
    if (candidate.is_absolute() && fs::is_regular_file(candidate, error) &&
        access(candidate.c_str(), X_OK) == 0) {
      return candidate;
    }
  }
  return {};
}

std::vector<fs::path> wheels_of_python(const Inspector& inspector, const Environment& environment) {
  const fs::path python = python_on_path(environment);
  std::vector<fs::path> folders;
  if (python.empty()) return folders;
  // A Python that is started through a link into a virtual environment does not know of it.
  std::error_code error;
  fs::path link = python;
  for (int followed = 0; !error && followed < kMostLinks; ++followed) {
    const fs::path bin = fs::canonical(link.parent_path(), error);
    add_wheels(folders, bin.parent_path());
    link = bin / fs::read_symlink(link, error);
  }
  // Only running it tells where a wrapper script leads.
  std::vector<std::string> overrides = {library_path_of(environment)};
  if (environment.has("PATH")) overrides.push_back("PATH=" + environment.get("PATH"));
  for (const std::string& packages : inspector.python_folders(python, overrides)) {
    add_matching(folders, packages, {"nvidia/cu1[0-9]/lib", "nvidia/cuda_cupti/lib"});
  }
  return folders;
}

std::vector<fs::path> libraries_in(const std::vector<fs::path>& folders) {
  std::vector<fs::path> libraries;
  for (const fs::path& folder : folders) add_matching(libraries, folder, {"libcupti.so.1[0-9]"});
  return libraries;
}

// One search, which tries each library once.
class Search {
 public:
  Search(const Inspector& inspector, const Environment& environment, int64_t oldest_wanted)
      : inspector_(inspector),
        overrides_{library_path_of(environment)},
        oldest_wanted_(oldest_wanted) {}

  // These two return true once there is no need to look further.
  bool try_library(const fs::path& library) {
    std::error_code error;
    if (!tried_.insert(fs::canonical(library, error)).second) return false;
    const CuptiCheck check = inspector_.check_cupti(library, overrides_);
    if (!check.version) {
      choice.rejected.push_back(valid_utf8(library.native()) + ": " + check.fault);
      return false;
    }
    const bool suffices = *check.version >= oldest_wanted_;
    if (suffices || choice.path.empty()) {
      choice.path = library;
      choice.version = *check.version;
    }
    return suffices;
  }

  bool try_folders(const std::vector<fs::path>& folders) {
    std::error_code error;
    for (const fs::path& folder : folders) {
      if (fs::is_directory(folder, error)) list_as_searched(folder);
    }
    return std::ranges::any_of(libraries_in(folders),
                               [this](const fs::path& library) { return try_library(library); });
  }

  void list_as_searched(const fs::path& place) {
    const std::string text = valid_utf8(place.lexically_normal().native());
    if (std::ranges::count(choice.searched, text) == 0) choice.searched.push_back(text);
  }

  CuptiChoice choice;

 private:
  const Inspector& inspector_;
  const std::vector<std::string> overrides_;
  const int64_t oldest_wanted_;
  std::set<fs::path> tried_;
};

}  // namespace

const CuptiChoice& CuptiFinder::choose(const Environment& environment, const fs::path& cudart,
                                       const fs::path& executable) {
  const std::string wanted = environment.get("KERNWIRE_CUPTI");
  const std::vector<fs::path> folders = folders_to_search(environment, cudart, executable, root_);
  std::vector<std::string> key(folders.begin(), folders.end());
  key.push_back(wanted);
  key.push_back(python_on_path(environment));
  if (const auto known = choices_.find(key); known != choices_.end()) return known->second;

  Search search(inspector_, environment, for_counters_ ? kOldestForCounters : 0);
  if (!wanted.empty()) {
    // What the user asked for is never replaced by something else.
    std::error_code error;
    search.list_as_searched(wanted);
    fs::is_regular_file(wanted, error) ? search.try_library(wanted) : search.try_folders({wanted});
  } else if (!search.try_folders(folders)) {
    search.try_folders(wheels_of_python(inspector_, environment));
  }
  return choices_[key] = std::move(search.choice);
}

}  // namespace kernwire::agent
