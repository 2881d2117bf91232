#include "common/launch/run_spec.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/cuda/communication.h"
#include "common/os/error.h"
#include "common/text/text.h"
#include "common/values/rank_list.h"

namespace kernwire {
namespace {

constexpr size_t kMaxLabelBytes = 1024;
constexpr size_t kMaxTags = 256;
constexpr size_t kMaxRunBytes = 4 << 20;
constexpr size_t kMaxCaptureBytes = 4000;
constexpr size_t kMaxCounters = 1000;
constexpr size_t kMaxCounterNameBytes = 200;
constexpr uint64_t kSmallestBuffer = 1 << 20;
constexpr uint64_t kLargestBuffer = uint64_t{4} << 30;
constexpr int64_t kLongestDuration = 1'000'000'000'000'000'000;

void require(bool condition, const std::string& message) {
  if (!condition) throw UsageError(message);
}

}  // namespace

void check_label(const std::string& what, const std::string& text) {
  require(text.size() <= kMaxLabelBytes,
          fmt::format("{} is longer than {} bytes. Shorten it.", what, kMaxLabelBytes));
  require(valid_utf8(text) == text && text.find('\0') == std::string::npos,
          what + " is not UTF-8 text. Convert it.");
}

void check_tags(const Tags& tags) {
  require(tags.size() <= kMaxTags, fmt::format("there may be at most {} tags.", kMaxTags));
  for (const auto& [key, value] : tags) {
    require(!key.empty(), "a tag needs a key: write KEY=VALUE.");
    check_label("a tag's key", key);
    check_label("a tag's value", value);
    if (key == kCommunicationTag) check_communication_pattern(value);
  }
}

void check_counter_names(const std::vector<std::string>& names) {
  require(!names.empty(), "the list of counters is empty. Try: overview");
  require(names.size() <= kMaxCounters,
          fmt::format("a list may name at most {} counters. Split it over runs.", kMaxCounters));
  for (const std::string& name : names) {
    const auto is_plain = [](char c) { return c > ' ' && c <= '~' && c != ','; };
    require(
        !name.empty() && name.size() <= kMaxCounterNameBytes && std::ranges::all_of(name, is_plain),
        fmt::format("'{}' is not a valid counter name. `kernwire counters WORD` searches them.",
                    printable(name.substr(0, kMaxCounterNameBytes))));
  }
}

void check_run(const v1::RunSpec& run) {
  require(run.argv_size() > 0, "no program was given. Try: kernwire run -- ./app");
  require(run.ByteSizeLong() <= kMaxRunBytes, "the command and its variables exceed 4 MiB.");
  check_label("the session's name", run.name());
  check_tags(run.tags());
  check_label("the job's key", run.job().key());
  if (!run.ranks().empty()) RankList::parse(run.ranks());
  require(run.buffer_bytes() == 0 ||
              (run.buffer_bytes() >= kSmallestBuffer && run.buffer_bytes() <= kLargestBuffer),
          "--buffer-size must be from 1MiB to 4GiB.");
  for (const int64_t duration : {run.timeout_ns(), run.delay_ns(), run.duration_ns()}) {
    require(duration >= 0 && duration <= kLongestDuration, "a duration is out of range.");
  }
  require(!run.paused() || run.delay_ns() == 0,
          "--paused and --delay both say when recording starts. Give one of them.");
  if (run.trace() == v1::TRACE_KERNELS) {
    require(!run.capture_profiler_api() && run.capture_nvtx().empty(),
            "a capture range keeps the kernels that were launched inside it, and --trace kernels "
            "records no launch. Leave out --trace, or use --delay and --duration.");
    require(!run.stacks(),
            "--stacks gives each launch call its stack, and --trace kernels records no calls. "
            "Leave out --trace.");
    require(!run.has_counters(),
            "--trace kernels is for a timeline, and a run with counters has no timeline. Leave out "
            "--trace.");
  }
  if (run.has_counters()) {
    check_counter_names({run.counters().names().begin(), run.counters().names().end()});
    check_label("--kernel", run.counters().kernel());
  }
  size_t capture_bytes = 0;
  for (const std::string& name : run.capture_nvtx()) {
    require(!name.empty(), "--capture-range nvtx: needs the name of a range after the colon.");
    capture_bytes += name.size() + 1;
  }
  require(capture_bytes <= kMaxCaptureBytes,
          fmt::format("the capture ranges' names exceed {} bytes in all.", kMaxCaptureBytes));
}

}  // namespace kernwire
