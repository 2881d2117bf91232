#include "agent/probe/held_work.h"

#include <sys/uio.h>

#include <cstring>
#include <utility>

#include "agent/probe/system.h"

namespace kernwire::probe {
namespace {

// Only the oldest buffers are read, since they hold the work that the rest is waiting for.
constexpr size_t kMostBuffers = 16;
constexpr size_t kMostRows = 64;
constexpr size_t kLongestName = 4096;

struct Launch {
  OpenKind what;
  uint32_t device;
  uint32_t stream;
  uint64_t end;
  const char* name;
};

template <typename Activity>
Launch launch_in(const CUpti_Activity& record, OpenKind what) {
  const auto& work = reinterpret_cast<const Activity&>(record);
  Launch launch{what, work.deviceId, work.streamId, work.end, nullptr};
  if constexpr (requires { work.name; }) launch.name = work.name;
  return launch;
}

std::optional<Launch> launch_in(const CUpti_Activity& record) {
  switch (record.kind) {
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
      return launch_in<CUpti_ActivityKernel9>(record, OpenKind::kKernel);
    case CUPTI_ACTIVITY_KIND_MEMCPY:
      return launch_in<CUpti_ActivityMemcpy5>(record, OpenKind::kCopy);
    case CUPTI_ACTIVITY_KIND_MEMCPY2:
      return launch_in<CUpti_ActivityMemcpyPtoP4>(record, OpenKind::kCopy);
    case CUPTI_ACTIVITY_KIND_MEMSET:
      return launch_in<CUpti_ActivityMemset4>(record, OpenKind::kMemset);
    default:
      return std::nullopt;
  }
}

// CUPTI promises nothing of a record that it still holds, so a bad pointer must not crash the
// program. Empty if it can't be read.
std::string read_name(const char* name) {
  constexpr size_t kSmallestPage = 4096;
  std::string text(kLongestName, '\0');
  const size_t to_page_end = kSmallestPage - reinterpret_cast<uintptr_t>(name) % kSmallestPage;
  const iovec to{text.data(), text.size()};
  // Split at the page's end, since a partial read can stop between two iovecs but not within one.
  const std::array<iovec, 2> from = {{{const_cast<char*>(name), to_page_end},
                                      {const_cast<char*>(name) + to_page_end, kSmallestPage}}};
  process_vm_readv(getpid(), &to, 1, from.data(), from.size(), 0);
  return text.substr(0, text.find('\0'));
}

}  // namespace

void HeldWork::look() {
  const int64_t now = now_ns();
  // A buffer that came and went between two looks costs nothing.
  const uint64_t old_loans = std::exchange(loans_at_last_look_, pool_.loans());
  std::map<uint64_t, FirstSeen> still_held;
  std::vector<Work> found;
  for (uint64_t next = 0; still_held.size() < kMostBuffers;) {
    const std::optional<uint64_t> loan = pool_.copy_lent(next, old_loans, copy_);
    if (!loan) break;
    read_copy(still_held[*loan] = std::move(first_seen_[*loan]), now, found);
    next = *loan + 1;
  }
  first_seen_ = std::move(still_held);
  report(found);
}

void HeldWork::read_copy(FirstSeen& first_seen, int64_t now, std::vector<Work>& found) {
  const auto add = [&found](const Launch& launch, int64_t since) {
    const auto same = std::ranges::find_if(found, [&](const Work& work) {
      return work.record.what == launch.what && work.record.device == launch.device &&
             work.record.stream == launch.stream && work.name == launch.name;
    });
    if (same != found.end()) {
      ++same->record.launches;
      same->record.since = std::min(same->record.since, since);
    } else if (found.size() < kMostRows) {
      found.push_back({{.what = launch.what,
                        .device = launch.device,
                        .stream = launch.stream,
                        .launches = 1,
                        .since = since},
                       launch.name});
    }
  };
  CUpti_Activity* record = nullptr;
  // The rest of the buffer is zeros, which CUPTI refuses as a record.
  for (size_t place = 0;
       cupti_.get_next_record(copy_.data(), copy_.size(), &record) == CUPTI_SUCCESS &&
       record->kind != CUPTI_ACTIVITY_KIND_INVALID;
       ++place) {
    if (place == first_seen.size()) first_seen.push_back(now);
    const std::optional<Launch> launch = launch_in(*record);
    // This also leaves CUPTI ample time to finish writing the record.
    if (!launch || now - first_seen[place] < kLeastOpenTime) continue;
    add({OpenKind::kWithheld, launch->device, kNoId, 0, nullptr}, first_seen[place]);
    if (launch->end == 0 || launch->end > static_cast<uint64_t>(now))
      add(*launch, first_seen[place]);
  }
}

void HeldWork::report(const std::vector<Work>& found) {
  if (std::ranges::equal(found, reported_, {}, &Work::record)) return;
  reported_.clear();
  for (const Work& work : found) {
    reported_.push_back(work.record);
    link_.write_control(work.name != nullptr ? read_name(work.name) : "", [&](NameId name) {
      OpenWorkRecord record = work.record;
      record.name = name;
      return record;
    });
  }
  link_.write_control({}, [](NameId) { return OpenWorkRecord{.what = OpenKind::kEndOfList}; });
}

}  // namespace kernwire::probe
