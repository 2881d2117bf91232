#include "common/import/formats/poll_filter.h"

#include <algorithm>
#include <ranges>

#include "common/cuda/polls.h"

namespace kernwire::readers {
namespace {

// The most calls with one correlation. Without a limit, a corrupt file could take quadratic time.
constexpr int kMostRepeats = 1024;
// Older traces round times to microseconds.
constexpr int64_t kRoundingNs = 1000;

bool may_begin_in(Span call, int64_t start) {
  if (start < 0 || call.start < 0 || call.duration < 0) return true;
  const int64_t delay = start - call.start;
  return delay >= -kRoundingNs && delay - kRoundingNs <= call.duration;
}

}  // namespace

void PollFilter::add_call(std::string_view name, int64_t process, int64_t correlation, Span span) {
  if (correlation > 0 && is_poll(name)) polls_.push_back({{process, correlation}, span});
}

// Times count too, since a trace that was merged from several repeats its correlations.
bool PollFilter::is_from_poll(const GpuWork& work) const {
  const auto polls =
      std::ranges::equal_range(polls_, Key(work.lane.process, work.correlation), {}, &Poll::key);
  return std::ranges::any_of(polls | std::views::take(kMostRepeats), [&](const Poll& poll) {
    return may_begin_in(poll.span, work.span.start);
  });
}

void PollFilter::drain(const std::function<void(const Sync&)>& consume) {
  std::ranges::sort(polls_, {}, &Poll::key);
  syncs_.drain([&](const Sync& sync) {
    if (!is_from_poll(sync.work)) consume(sync);
  });
  *this = {};
}

}  // namespace kernwire::readers
