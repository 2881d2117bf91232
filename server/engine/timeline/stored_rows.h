#pragma once

#include <array>
#include <functional>
#include <span>
#include <unordered_map>

#include "kernwire/internal/timeline.pb.h"
#include "server/engine/database.h"

namespace kernwire::engine {

// Reads one segment's stored tables directly, since making the SQL views would take longer than a
// timeline request may. For any other job, it reads what a Loader has put in the database.
class StoredRows {
 public:
  StoredRows(Database& database, const internal::IndexJob& job) : database_(database), job_(job) {}

  // Runs `select` FROM `table`, followed by `rest`. A table that the segment lacks has no rows.
  void read(const std::string& select, const std::string& table, const std::string& rest,
            const std::function<void(std::span<const duckdb_vector>, idx_t rows)>& on_chunk);

  // By id. They are cut to a length that a screen can show.
  const std::string& name(int64_t id);
  struct Kernel {
    std::string short_name;
    bool is_communication = false;
  };
  const Kernel& kernel_of(int64_t shape);
  // Whether the kernel that began there has a collective's arguments.
  bool has_collective(int64_t process, int64_t stream, int64_t start_ns);

  // The processes, devices, labels and windows, the oldest version first.
  v1::Batch facts();

 private:
  Database& database_;
  const internal::IndexJob& job_;
  std::optional<std::unordered_map<int64_t, std::string>> names_;
  std::unordered_map<int64_t, int64_t> shapes_;
  std::unordered_map<int64_t, Kernel> kernels_;
  std::optional<std::vector<std::array<int64_t, 3>>> collectives_;
};

}  // namespace kernwire::engine
