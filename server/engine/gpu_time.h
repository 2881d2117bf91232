#pragma once

#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "server/engine/database.h"

namespace kernwire::engine {

// Measures the unions of each GPU's work, for reports/tables/gpu_time.sql. SQL would have to sort
// a whole session at once, and takes ten times as long.
class GpuTime {
 public:
  // Every row must start later than those of earlier calls. Their order within a call is free.
  void add(Database& database, const std::string& select);
  void write(Appender& table) const;

 private:
  struct Union {
    // Returns what the interval adds. Intervals come in order of start.
    int64_t add(int64_t start, int64_t end);

    int64_t reach = INT64_MIN;
    int64_t total = 0;
  };
  // One rank's view of a GPU.
  struct Share {
    Union everything, work, kernels, compute, communication;
    int64_t first = INT64_MAX;
    int64_t idle = 0;
    int64_t added_to_device = 0;
  };
  struct Item {
    int64_t start;
    int64_t end;
    Share* share;
    int32_t kind;
    bool is_chosen;
  };
  struct Device {
    void take(const Item& item);

    std::map<int64_t, Share> ranks;
    Union work;
    std::vector<Item> waiting;
  };

  void add_chunk(duckdb_data_chunk chunk);

  std::map<std::tuple<std::optional<std::string>, int64_t>, Device> devices_;  // by host and number
};

}  // namespace kernwire::engine
