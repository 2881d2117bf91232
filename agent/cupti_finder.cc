#include "agent/cupti_finder.h"

#include <fmt/format.h>
#include <glob.h>

#include <algorithm>
#include <cstring>
#include <set>

#include "agent/inspector.h"
#include "common/text.h"

namespace kernwire::agent {
namespace {

constexpr int64_t kOldestForCounters = 24;  // 12.6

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
                                        const fs::path& executable) {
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
  for (const auto& [parent, pattern] : {std::pair("/usr/local", "cuda*"), {"/opt", "cuda*"}}) {
    for (const fs::path& toolkit : matching(parent, pattern)) add_installation(folders, toolkit);
  }
  std::ranges::copy(matching("/usr", "lib/*-linux-gnu"), std::back_inserter(folders));
  folders.emplace_back("/usr/lib64");
  return folders;
}

}  // namespace

const CuptiChoice& CuptiFinder::choose(const Environment& environment, const fs::path& cudart,
                                       const fs::path& executable) {
  const std::string wanted = environment.get("KERNWIRE_CUPTI");
  std::vector<fs::path> folders = folders_to_search(environment, cudart, executable);
  const std::vector<std::string> overrides = {"LD_LIBRARY_PATH=" +
                                              environment.get("LD_LIBRARY_PATH")};
  std::vector<std::string> key(folders.begin(), folders.end());
  key.push_back(wanted);
  const auto [entry, is_new] = choices_.try_emplace(std::move(key));
  CuptiChoice& choice = entry->second;
  if (!is_new) return choice;

  // What the user asked for is never replaced by something else.
  std::error_code error;
  std::vector<fs::path> candidates;
  if (!wanted.empty()) folders = {wanted};
  if (!wanted.empty() && fs::is_regular_file(wanted, error)) candidates = {wanted};
  for (const fs::path& folder : folders) {
    if (fs::is_directory(folder, error) || !wanted.empty()) {
      choice.searched.push_back(valid_utf8(folder.lexically_normal().native()));
    }
    std::ranges::copy(matching(folder, "libcupti.so.1[0-9]"), std::back_inserter(candidates));
  }

  std::set<fs::path> tried;
  for (const fs::path& candidate : candidates) {
    if (!tried.insert(fs::canonical(candidate, error)).second) continue;
    const CuptiCheck check = inspector_.check_cupti(candidate, overrides);
    if (!check.version) {
      choice.rejected.push_back(valid_utf8(candidate.native()) + ": " + check.fault);
      continue;
    }
    const bool suffices = !for_counters_ || *check.version >= kOldestForCounters;
    if (suffices || choice.path.empty()) {
      choice.path = candidate;
      choice.version = *check.version;
    }
    if (suffices) break;
  }
  return choice;
}

}  // namespace kernwire::agent
