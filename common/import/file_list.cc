#include "common/import/file_list.h"

#include <fmt/format.h>

#include <charconv>
#include <map>
#include <set>

#include "common/import/formats/formats.h"
#include "common/import/formats/nvidia_files.h"
#include "common/import/formats/unread_formats.h"
#include "common/os/error.h"
#include "common/text/text.h"
#include "common/values/units.h"

namespace kernwire::readers {
namespace {

using FilesByName = std::map<std::string, const ListedFile*>;

// Stricter than for a file that was named, since a folder has all sorts of things in it.
bool is_profile(Input& input) {
  if (is_recording(input)) return true;
  if (find_format(input) == nullptr || trim(input.peek(16)).starts_with("[]")) return false;
  if (!is_database(input)) return true;
  const std::string_view head = input.peek(16 << 20);
  return head.find("StringIds") != std::string::npos ||
         head.find("StringTable") != std::string::npos;
}

// An unpacked copy or an export beside its original would count everything twice.
bool has_readier_twin(fs::path file, const FilesByName& folder, ParentLink& parent) {
  const std::string extension = file.extension();
  if (extension == ".gz" || extension == ".zst") {
    file.replace_extension();
  } else if (extension == ".nsys-rep" || extension == ".qdrep") {
    file.replace_extension(".sqlite");
  } else {
    return false;
  }
  const auto twin = folder.find(file);
  return twin != folder.end() && is_profile(*parent.open(*twin->second));
}

// An empty or truncated file, as a rank leaves if it dies just as it begins to write.
bool is_stub_of_profile(Input& input) {
  static const std::set<std::string> kExtensions = {".json", ".gz",       ".zst",     ".sqlite",
                                                    ".nvvp", ".nsys-rep", ".kernwire"};
  constexpr size_t kShortest = 4096;
  const bool is_empty = input.peek(kShortest).empty();
  return (is_empty || input.cut_short()) && kExtensions.contains(input.path().extension());
}

std::vector<ListedFile> profiles_in(const internal::ReaderJob::Argument& folder, ParentLink& parent,
                                    FileList& list) {
  FilesByName files;
  for (const ListedFile& file : folder.files()) {
    const std::string name = fs::path(file.path()).filename();
    if (!name.starts_with('.')) files[name] = &file;
  }
  std::vector<ListedFile> profiles;
  std::vector<std::string> others;
  for (const auto& [name, file] : files) {
    if (has_readier_twin(name, files, parent)) {
      others.push_back(name);
    } else if (const auto input = parent.open(*file); is_profile(*input)) {
      profiles.push_back(*file);
    } else {
      (is_stub_of_profile(*input) ? list.stubs : others).push_back(name);
    }
  }
  if (profiles.empty()) {
    for (const std::string& name : others) {
      const auto input = parent.open(*files.at(name));
      if (const std::string known = describe_unread_format(*input); !known.empty())
        input->refuse(known);
    }
    throw Error(ErrorCode::kInvalid,
                fmt::format("the folder {} holds no profile in a format that Kernwire knows. Name "
                            "the files, or the folder that they are directly in.",
                            folder.folder()));
  }
  if (const int64_t count = std::ssize(others); count > 0) {
    constexpr int64_t kShown = 5;
    others.resize(std::min(count, kShown));
    list.remarks.push_back(fmt::format(
        "passed over {} in {} (not a profile, or a copy of one): {}{}", counted(count, "file"),
        folder.folder(), fmt::join(others, ", "), count > kShown ? "…" : ""));
  }
  return profiles;
}

}  // namespace

int64_t FileList::default_rank(const ListedFile& file) const {
  const std::string name = fs::path(file.path()).filename();
  const char* word = strcasestr(name.c_str(), "rank");
  if (files.size() == 1 || word == nullptr) return kNull;
  std::string_view rest = std::string_view(word).substr(std::string_view("rank").size());
  if (rest.find_first_of("-_.") == 0) rest.remove_prefix(1);
  uint32_t rank = 0;
  return std::from_chars(rest.begin(), rest.end(), rank).ec == std::errc() ? rank : kNull;
}

internal::ReaderChoice FileList::as_choice() const {
  internal::ReaderChoice choice;
  choice.set_circumstances(std::to_string(stubs.size()));
  for (const ListedFile& file : files) {
    choice.add_files(file.number());
    *choice.mutable_circumstances() += fmt::format(" {}", default_rank(file));
  }
  choice.mutable_remarks()->Add(remarks.begin(), remarks.end());
  return choice;
}

FileList choose_profiles(const internal::ReaderJob& job, ParentLink& parent) {
  FileList list;
  std::set<uint32_t> seen;
  for (const auto& argument : job.arguments()) {
    for (const ListedFile& file : argument.folder().empty() ? std::vector{argument.files(0)}
                                                            : profiles_in(argument, parent, list)) {
      if (seen.insert(file.number()).second) list.files.push_back(file);
    }
  }
  return list;
}

}  // namespace kernwire::readers
