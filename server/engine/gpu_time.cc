#include "server/engine/gpu_time.h"

#include <algorithm>
#include <utility>

namespace kernwire::engine {
namespace {

enum Kind : int32_t { kCompute, kCommunication, kTransfer, kPause };

}  // namespace

int64_t GpuTime::Union::add(int64_t start, int64_t end) {
  if (end <= reach) return 0;
  const int64_t added = end - std::max(start, reach);
  reach = end;
  total += added;
  return added;
}

void GpuTime::Device::take(const Item& item) {
  Share& share = *item.share;
  if (item.is_chosen && share.first != INT64_MAX && item.start > share.everything.reach)
    share.idle += item.start - share.everything.reach;
  share.everything.add(item.start, item.end);
  if (!item.is_chosen || item.kind == kPause) return;
  share.first = std::min(share.first, item.start);
  share.work.add(item.start, item.end);
  share.added_to_device += work.add(item.start, item.end);
  if (item.kind == kTransfer) return;
  share.kernels.add(item.start, item.end);
  (item.kind == kCompute ? share.compute : share.communication).add(item.start, item.end);
}

void GpuTime::add_chunk(duckdb_data_chunk chunk) {
  duckdb_vector hosts = duckdb_data_chunk_get_vector(chunk, 0);
  const IntegerColumn ranks(chunk, 1), numbers(chunk, 2), starts(chunk, 3), ends(chunk, 4),
      kinds(chunk, 5), chosen(chunk, 6);
  const uint64_t* has_host = duckdb_vector_get_validity(hosts);
  const auto* host_texts = static_cast<const duckdb_string_t*>(duckdb_vector_get_data(hosts));
  std::tuple<std::optional<std::string_view>, int64_t, int64_t> last;
  Device* device = nullptr;
  Share* share = nullptr;
  for (idx_t row = 0, rows = duckdb_data_chunk_get_size(chunk); row < rows; ++row) {
    const auto host =
        is_valid(has_host, row) ? std::optional(text_of(host_texts[row])) : std::nullopt;
    if (const std::tuple key(host, numbers[row], ranks[row]); device == nullptr || key != last) {
      last = key;
      device = &devices_[{std::optional<std::string>(host), numbers[row]}];
      share = &device->ranks[ranks[row]];
    }
    device->waiting.push_back(
        {starts[row], ends[row], share, static_cast<int32_t>(kinds[row]), chosen[row] == 1});
  }
}

void GpuTime::add(Database& database, const std::string& select) {
  database.stream(select, [this](const auto&, duckdb_data_chunk chunk) { add_chunk(chunk); });
  for (auto& [key, device] : devices_) {
    // A merge sort, since segments are sorted already.
    std::stable_sort(device.waiting.begin(), device.waiting.end(),
                     [](const Item& a, const Item& b) {
                       return a.start != b.start ? a.start < b.start : a.end > b.end;
                     });
    for (const Item& item : std::exchange(device.waiting, {})) device.take(item);
  }
}

void GpuTime::write(Appender& table) const {
  for (const auto& [key, device] : devices_) {
    for (const auto& [rank, share] : device.ranks) {
      if (share.first == INT64_MAX) continue;
      table.add_row(std::get<0>(key), unless_null(rank), unless_null(std::get<1>(key)), share.first,
                    share.work.reach, share.idle, share.work.total, share.kernels.total,
                    share.compute.total, share.communication.total, share.added_to_device);
    }
  }
  table.flush();
}

}  // namespace kernwire::engine
