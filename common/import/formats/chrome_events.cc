#include "common/import/formats/chrome_events.h"

#include <fmt/format.h>

#include <charconv>
#include <set>

#include "common/text/letter_case.h"
#include "common/values/units.h"

namespace kernwire::readers {
namespace {

// In 2001. A time after this counts from 1970 already.
constexpr int64_t kEarliestDate = 1'000'000'000'000'000'000;

// The 1 of "tp01" or "rank 1", else kNull.
int64_t number_after(std::string_view word, std::string_view label) {
  const size_t at = label.find(word);
  if (at == std::string_view::npos) return kNull;
  label.remove_prefix(at + word.size());
  if (label.find_first_of(" _-") == 0) label.remove_prefix(1);
  uint16_t number = 0;
  return std::from_chars(label.begin(), label.end(), number).ec == std::errc() ? number : kNull;
}

// A label such as "TP01-DP00-PP02" has a place in each kind of parallelism. Tensor-parallel ranks
// are neighbours, and a further kind counts only if the ranks are not told apart without it.
// Empty if the labels give no ranks.
std::vector<int64_t> ranks_of(const std::vector<std::string>& labels) {
  std::vector<int64_t> ranks(labels.size());
  int64_t stride = 1;
  for (const std::string_view word : {"rank", "tp", "pp", "dp"}) {
    std::vector<int64_t> places;
    places.reserve(labels.size());
    for (const std::string& label : labels) places.push_back(number_after(word, label));
    if (places.empty() || std::ranges::count(places, kNull) > 0) continue;
    if (stride > std::numeric_limits<int32_t>::max()) break;
    for (size_t i = 0; i < ranks.size(); ++i) ranks[i] += stride * places[i];
    if (std::set(ranks.begin(), ranks.end()).size() == ranks.size()) return ranks;
    stride *= std::ranges::max(places) + 1;
  }
  return {};
}

bool is_pytorch_category(std::string_view category) {
  return category == "cpu_op" || category == "user_annotation" || category == "Operator" ||
         category == "python_function" || category == "Trace" || category == "cuda_runtime";
}

}  // namespace

ChromeEvents::ChromeEvents(SourceWriter& writer)
    : writer_(writer), xla_(writer, writer.process(0)), autograd_(writer, writer.process(0)) {
  workers_.emplace_back(writer, stacks_, writer.process(0));
}

KinetoEvents& ChromeEvents::worker_labelled(std::string_view label) {
  if (const auto known = by_label_.find(label); known != by_label_.end()) return *known->second;
  if (!by_label_.empty())
    workers_.emplace_back(writer_, stacks_, writer_.process(std::ssize(workers_)));
  return *by_label_.emplace(label, &workers_.back()).first->second;
}

void ChromeEvents::shift_times() {
  const bool is_relative =
      latest_start_ < kTimeBias + kEarliestDate && base_time_ > 0 && base_time_ < kLatestTime;
  writer_.shift_times((is_relative ? base_time_ : 0) - kTimeBias);
}

void ChromeEvents::add(KinetoEvent event) {
  if (event.span.start > latest_start_) {
    latest_start_ = event.span.start;
    shift_times();
  }
  if (xla_.take(event) || autograd_.take(event)) return;
  if (!is_from_pytorch_) {
    is_from_pytorch_ = is_pytorch_category(event.category);
    if (event.phase == "X" || event.phase == "B" || event.phase == "b") ++spans_;
  }
  const std::string_view pid = text_of(event.pid);
  const size_t label_end = pid.starts_with('[') ? pid.find("] ") : std::string_view::npos;
  if (label_end == std::string_view::npos) return workers_.front().add(event);
  const std::string_view own = pid.substr(label_end + 2);
  const JsonValue own_pid("pid", own);
  event.pid = &own_pid;
  worker_labelled(pid.substr(1, label_end - 1)).add(event);
}

// The merged file has only the first trace's properties.
void ChromeEvents::set_ranks() {
  std::vector<std::string> labels;
  labels.reserve(by_label_.size());
  for (const auto& [label, worker] : by_label_) labels.push_back(lower_case(label));
  const std::vector<int64_t> ranks = ranks_of(labels);
  const v1::Process first = writer_.describe_process(process());
  size_t next = 0;
  for (const auto& [label, worker] : by_label_) {
    v1::Process& described = writer_.describe_process(worker->process());
    const int64_t ordinal = described.process();
    described = first;
    described.set_process(ordinal);
    if (!ranks.empty()) {
      described.set_rank(ranks[next++]);
    } else if (ordinal != first.process()) {
      described.clear_rank();
    }
  }
}

void ChromeEvents::finish() {
  set_ranks();
  for (KinetoEvents& worker : workers_) worker.finish();
  if (!is_from_pytorch_ && spans_ > 0) {
    writer_.explain_missing_work(fmt::format(
        "Kernwire found no kernel, copy or memset in a form that it knows, and read the file's {} "
        "as the host's ranges. It knows the GPU work in traces of PyTorch, JAX and TensorFlow.",
        counted(spans_, "span")));
  }
  xla_.finish();
  autograd_.finish();
  stacks_.finish();
  shift_times();
}

}  // namespace kernwire::readers
