#include "common/import/formats/legacy_config.h"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>

#include "common/cuda/counter_names.h"
#include "common/import/formats/input.h"
#include "common/import/formats/text_table.h"
#include "common/os/error.h"
#include "common/text/letter_case.h"
#include "common/text/text.h"
#include "common/values/units.h"

namespace kernwire::readers {
namespace {

using Words = std::vector<std::string>;

constexpr size_t kMaxFileBytes = 64 << 10;
constexpr size_t kMaxOptions = 1024;
constexpr size_t kMostWarnings = 8;

const Words kColumnOptions = {"timestamp",       "gpustarttimestamp",   "gpuendtimestamp",
                              "gridsize",        "gridsize3d",          "threadblocksize",
                              "dynsmemperblock", "stasmemperblock",     "regperthread",
                              "streamid",        "cacheconfigexecuted", "cacheconfigrequested",
                              "memtransfersize", "memtransferdir",      "memtransferhostmemtype"};
// Every log has these columns, and every run works in these ways.
const Words kAlwaysOn = {"method",    "gputime",         "cputime",
                         "occupancy", "conckerneltrace", "countermodeaggregate"};
const Words kOptionsWithValues = {"enableonstart 0", "enableonstart 1", "profilelogformat csv",
                                  "profilelogformat kvp"};

bool is_among(const Words& words, std::string_view word) {
  return std::ranges::find(words, word) != words.end();
}

bool takes_a_value(const std::string& word) {
  return word == "enableonstart" || word == "profilelogformat";
}

bool is_counter(const std::string& option) {
  const bool is_metric =
      option.find("__") != std::string::npos &&
      option.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_.") == std::string::npos;
  return is_metric || find_counter_recipe(option) != nullptr || find_counter_set(option) != nullptr;
}

// Spaces and quotes come from word processors too, and joined files have a mark in the middle.
Words words_of(std::string line) {
  line.erase(std::min(line.find('#'), line.size()));
  for (const std::string_view gap : {"\t", ",", ";", "|", "=", ":", "\"", "'", "\x1a", "\u00a0",
                                     "\ufeff", "\u2018", "\u2019", "\u201c", "\u201d"}) {
    for (size_t at = 0; (at = line.find(gap, at)) != std::string::npos;)
      line.replace(at, gap.size(), " ");
  }
  return split(valid_utf8(lower_case(line)), ' ');
}

bool is_known(const std::string& option) {
  return is_among(kColumnOptions, option) || is_among(kAlwaysOn, option) ||
         is_among(kOptionsWithValues, option) || is_counter(option);
}

Words options_on(const std::string& line) {
  const Words words = words_of(line);
  Words options;
  for (size_t i = 0; i < words.size(); ++i) {
    std::string& option = options.emplace_back(words[i]);
    if (takes_a_value(option) && i + 1 < words.size()) option += " " + words[++i];
  }
  // A title such as "Memory counters" must not turn on the set `memory`.
  const std::string_view text = without_padding(std::string_view(line).substr(0, line.find('#')));
  const bool is_prose = options.size() > 1 && text.find_first_of(",;|\t") == std::string::npos &&
                        2 * std::ranges::count_if(options, is_known) <= std::ssize(options);
  return is_prose ? Words{fmt::to_string(fmt::join(words, " "))} : options;
}

}  // namespace

std::vector<std::string> read_legacy_options(const fs::path& path) {
  const auto refusal = [&path](const std::string& fault) {
    return Error(ErrorCode::kInvalid,
                 fmt::format("{} {}. Name a text file with one of the legacy profiler's options on "
                             "each line.",
                             path.native(), fault));
  };
  if (std::error_code ignored; fs::is_directory(path, ignored)) throw refusal("is a folder");
  Input input(path, open_file(path, O_RDONLY));
  std::string text(input.peek(kMaxFileBytes + 1));
  if (text.size() > kMaxFileBytes) throw refusal("is larger than " + format_size(kMaxFileBytes));
  if (text.find('\0') != std::string::npos)
    throw refusal("is not text in UTF-8, or in UTF-16 with a byte-order mark");
  std::ranges::replace(text, '\r', '\n');

  Words options;
  for (const std::string& line : split(text, '\n')) {
    for (const std::string& option : options_on(line)) {
      if (!is_among(options, option)) options.push_back(option);
      if (options.size() > kMaxOptions) throw refusal("has more than 1,024 options");
    }
  }
  return options;
}

LegacyConfig::LegacyConfig(const std::vector<std::string>& options) {
  for (const std::string& option : options) {
    if (!is_known(option)) {
      unknown.push_back(option);
    } else if (is_among(kColumnOptions, option)) {
      columns.insert(option);
    } else if (is_counter(option)) {
      counters.push_back(option);
    } else if (option.starts_with("enableonstart")) {
      is_enabled_on_start = option.ends_with('1');
    } else if (option.starts_with("profilelogformat")) {
      is_csv = option.ends_with("csv");
    }
  }
}

std::vector<std::string> LegacyConfig::warnings() const {
  Words known = legacy_counter_names();
  for (const Words* more : {&kColumnOptions, &kAlwaysOn, &kOptionsWithValues})
    known.insert(known.end(), more->begin(), more->end());
  Words lines;
  for (const std::string& option : unknown) {
    if (lines.size() == kMostWarnings) {
      lines.push_back(
          fmt::format("ignoring {} more, which the log lists.", unknown.size() - kMostWarnings));
      break;
    }
    lines.push_back(fmt::format(
        "ignoring '{}' in the legacy configuration: it is neither an option nor a counter "
        "that `kernwire counters` lists.{}",
        option, suggestion(option, known)));
  }
  if (columns.contains("cacheconfigexecuted") || columns.contains("cacheconfigrequested")) {
    lines.emplace_back(
        "the legacy log's cacheconfig columns will be empty, since Kernwire does not record those "
        "settings. The session has each kernel's configured_shared_bytes.");
  }
  return lines;
}

}  // namespace kernwire::readers
