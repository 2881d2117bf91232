#include "common/import/formats/kineto_events.h"

#include <fmt/format.h>

#include "common/os/error.h"
#include "common/schema/notes.h"
#include "common/text/text.h"
#include "common/values/units.h"

namespace kernwire::readers {
namespace {

constexpr int kMicrosecondDecimals = 3;
constexpr int64_t kImpossible = std::numeric_limits<int64_t>::min();
constexpr size_t kMaxOpenRanges = 65'536;

enum class Category {
  kKernel,
  kMemcpy,
  kMemset,
  kSync,
  kCounters,
  kApiCall,
  kOperator,
  kAnnotation,
  kPython,
  kDerived,
  kOther
};

Category category_of(std::string_view name) {
  using enum Category;
  static constexpr std::pair<std::string_view, Category> kNames[] = {
      {"cpu_op", kOperator},
      {"Operator", kOperator},
      {"python_function", kPython},
      {"kernel", kKernel},
      {"cuda_runtime", kApiCall},
      {"cuda_driver", kApiCall},
      {"Runtime", kApiCall},
      {"Driver", kApiCall},
      {"gpu_memcpy", kMemcpy},
      {"Memcpy", kMemcpy},
      {"gpu_memset", kMemset},
      {"Memset", kMemset},
      {"cuda_sync", kSync},
      {"cuda_profiler_range", kCounters},
      {"user_annotation", kAnnotation},
      {"", kAnnotation},
      {"gpu_user_annotation", kDerived},
      {"cuda_event", kDerived},  // what cudaEventRecord put on a stream
      {"Trace", kDerived}};
  for (const auto& [known, category] : kNames) {
    if (equals_any_case(name, known)) return category;
  }
  return name.ends_with("_runtime") || name.ends_with("_driver") ? kApiCall : kOther;
}

Span span_of(const JsonValue* time, const JsonValue* duration) {
  Span span;
  if (time != nullptr) {
    const auto start = scaled_integer(time, kMicrosecondDecimals);
    span.start =
        start && *start >= -kTimeBias && *start < kLatestTime ? *start + kTimeBias : kImpossible;
  }
  if (duration != nullptr) {
    const auto length = scaled_integer(duration, kMicrosecondDecimals);
    span.duration = length >= 0 ? *length : kImpossible;
  }
  return span;
}

// The 1 of "GPU 1 Counters", the process in which Kineto puts a GPU's hardware counters.
int64_t device_of_counters(std::string_view pid) {
  constexpr std::string_view kPrefix = "GPU ", kSuffix = " Counters";
  if (!pid.starts_with(kPrefix)) return kNull;
  pid.remove_prefix(kPrefix.size());
  if (!pid.ends_with(kSuffix)) return kNull;
  pid.remove_suffix(kSuffix.size());
  return std::max(parse_integer(pid).value_or(kNull), kNull);
}

}  // namespace

KinetoEvent kineto_event_of(const JsonValue& object) {
  KinetoEvent event;
  const JsonValue* time = nullptr;
  const JsonValue* duration = nullptr;
  for (const JsonValue& value : object) {
    const auto is = [key = value.key()](std::string_view known) {
      return equals_any_case(key, known);
    };
    if (is("ph"))
      event.phase = text_of(&value);
    else if (is("cat"))
      event.category = text_of(&value);
    else if (is("name"))
      event.name = text_of(&value);
    else if (is("pid"))
      event.pid = &value;
    else if (is("tid"))
      event.tid = &value;
    else if (is("ts"))
      time = &value;
    else if (is("dur"))
      duration = &value;
    else if (is("args"))
      event.args = &value;
    else if (is("id"))
      event.id = &value;
  }
  event.span = span_of(time, duration);
  return event;
}

void KinetoEvents::add(const KinetoEvent& event) {
  switch (event.phase.size() == 1 ? event.phase[0] : '?') {
    case 'X':
    case 'x':
      return add_complete(event);
    case 'i':
    case 'I':
      return add_instant(event);
    case 'C':
      return add_samples(event);
    case 'M':
    case 'm':
      return add_metadata(event);
    case 'B': {
      const Range range = range_of(event);
      std::vector<Range>& open = begun_[range.thread.thread];
      if (open.size() == kMaxOpenRanges) {
        throw Error(ErrorCode::kExhausted,
                    fmt::format("its ranges nest deeper than the limit of {}.",
                                format_count(kMaxOpenRanges)));
      }
      return open.push_back(range);
    }
    case 'E':
      return end_range(event);
    case 's':
    case 'f':
      // Other flows only repeat the correlation ids.
      if (event.category == "fwdbwd" || event.category == "forward_backward")
        stacks_.add_flow(event, thread_of(event));
      return;
    case 't':
      return;
    default:
      ++unknown_events_;
  }
}

GpuWork KinetoEvents::on_gpu(const KinetoEvent& event) {
  GpuWork work = gpu_work_of(event, process_);
  if (devices_.size() < SourceWriter::kMaxFacts) devices_.insert(work.lane.device);
  // CUPTI gives zeros for work that it could not time.
  if (work.span.start == kTimeBias && work.span.duration == 0) work.span = {kImpossible, kNull};
  return work;
}

ThreadKey KinetoEvents::thread_of(const KinetoEvent& event) {
  if (pid_ <= 0) pid_ = scaled_integer(event.pid).value_or(kNull);
  if (const auto number = scaled_integer(event.tid)) return {process_, *number};
  const std::string_view name = text_of(event.tid);
  if (name.empty()) return {process_, kNull};
  // A thread that has only a name gets an id above that of any real thread.
  const int64_t next = (int64_t{1} << 32) + std::ssize(threads_without_number_);
  const auto [entry, is_new] = threads_without_number_.try_emplace(writer_.name(name), next);
  if (is_new) writer_.label(process_, "thread", next, name);
  return {process_, entry->second};
}

Range KinetoEvents::range_of(const KinetoEvent& event) {
  Range range{event.span, thread_of(event), writer_.name(event.name)};
  switch (category_of(event.category)) {
    case Category::kOperator:
      // Old versions list annotations among the operators, and steps are told by name.
      range.kind = event.name.starts_with("ProfilerStep#") ? annotation_ : operator_;
      break;
    case Category::kAnnotation:
      range.kind = annotation_;
      break;
    case Category::kPython:
      // Frames are timed apart from operators, and do not nest with them.
      range.kind = range.domain = python_;
      break;
    default:
      range.kind = range.domain = writer_.name(event.category);
  }
  return range;
}

void KinetoEvents::add_complete(const KinetoEvent& event) {
  switch (category_of(event.category)) {
    case Category::kKernel:
      return add_kineto_kernel(event, on_gpu(event), writer_);
    case Category::kMemcpy:
      return add_kineto_memcpy(event, on_gpu(event), writer_);
    case Category::kMemset:
      return add_kineto_memset(event, on_gpu(event), writer_);
    case Category::kSync:
      return add_kineto_sync(event, on_gpu(event), writer_);
    case Category::kCounters:
      return add_kineto_counters(event, on_gpu(event), measured_launches_++, writer_);
    case Category::kApiCall:
      return add_api_call(event);
    case Category::kDerived:
      return;
    default:
      return add_range(event);
  }
}

void KinetoEvents::add_range(const KinetoEvent& event) {
  const Range range = range_of(event);
  if (range.kind == operator_) stacks_.add_operator(event, range.thread);
  if (range.kind == python_) stacks_.add_frame(range);
  writer_.add_range(range);
}

void KinetoEvents::add_api_call(const KinetoEvent& event) {
  const int64_t pid = scaled_integer(event.pid).value_or(kNull);
  if (pid > 0 && pid != calling_pid_ && std::exchange(calling_pid_, pid) != kNull) {
    writer_.allow_overlaps_on_streams();
    writer_.note(
        notes::kProcessesMerged,
        "The trace holds several processes, and does not say which one ran each kernel, so it "
        "was read as one. Totals are right, but a kernel may be matched with the wrong "
        "launch. Import each process's own trace instead.");
  }
  writer_.add_api_call(event.span, thread_of(event), writer_.name(event.name),
                       event.count("correlation"), event.count("result"));
}

void KinetoEvents::end_range(const KinetoEvent& event) {
  const auto open = begun_.find(thread_of(event).thread);
  if (open == begun_.end()) return;
  Range range = open->second.back();
  open->second.pop_back();
  if (open->second.empty()) begun_.erase(open);
  const bool is_timed = range.span.start >= 0 && event.span.start >= range.span.start;
  range.span.duration = is_timed ? event.span.start - range.span.start : kImpossible;
  writer_.add_range(range);
}

void KinetoEvents::add_instant(const KinetoEvent& event) {
  if (event.name.starts_with("Iteration Start: ") || event.name == "Record Window End") return;
  if (memory_.add(event, process_)) return;
  writer_.add_mark(event.span.start, thread_of(event), writer_.name(event.name), nullptr);
}

void KinetoEvents::add_samples(const KinetoEvent& event) {
  if (event.args == nullptr || !event.args->is_object()) return;
  const int64_t track = scaled_integer(event.pid).value_or(kNull);
  const LaneKey lane{process_,
                     devices_.contains(track) ? track : device_of_counters(text_of(event.pid))};
  auto second = event.args->begin();
  if (!event.args->empty()) ++second;
  for (const JsonValue& number : *event.args) {
    const auto value = real_of(&number);
    if (!value) continue;
    const Name* metric = second == event.args->end()
                             ? writer_.name(event.name)
                             : writer_.name(fmt::format("{} {}", event.name, number.key()));
    writer_.add_sample(event.span.start, lane, {metric, *value});
  }
}

void KinetoEvents::add_metadata(const KinetoEvent& event) {
  const bool is_process = equals_any_case(event.name, "process_name");
  const auto pid = scaled_integer(event.pid);
  const auto thread = is_process ? kNull : scaled_integer(event.tid);
  if (!pid || !thread || !(is_process || equals_any_case(event.name, "thread_name"))) return;
  if (track_names_.size() < SourceWriter::kMaxFacts / 2) {
    track_names_[{*pid, *thread}] = writer_.name(event.text("name"));
  }
}

void KinetoEvents::finish() {
  memory_.finish();
  for (auto& [thread, open] : begun_) {
    for (Range& range : open) {
      range.span.duration = kUnfinished;
      writer_.add_range(range);
    }
  }
  v1::Process& process = writer_.describe_process(process_);
  if (pid_ > 0) process.set_pid(pid_);
  for (const auto& [track, name] : track_names_) {
    if (track.first != pid_ || name->text().empty()) continue;
    if (track.second == kNull) {
      process.set_command(fact_text(name->text()));
    } else {
      writer_.label(process_, "thread", track.second, name->text());
    }
  }
  if (unknown_events_ > 0) {
    writer_.note(notes::kEventsSkipped,
                 fmt::format("Kernwire does not read the phase (`ph`) of {}, which it left out.",
                             counted(unknown_events_, "event")));
  }
}

}  // namespace kernwire::readers
