#pragma once

#include <atomic>
#include <deque>
#include <map>
#include <mutex>
#include <optional>

#include "server/engine/database.h"
#include "server/engine/derive/rows.h"
#include "server/engine/derive/tally.h"

namespace kernwire::engine::derive {

// Where a segment's tables are, or one of a source's journal files.
struct PieceFiles {
  // SQL for its rows of a stored table. Empty if it has none.
  std::string rows_of(const std::string& table) const;

  std::string session;
  int64_t source = 0;
  std::optional<int64_t> segment;
  std::map<std::string, std::string> paths;  // by table
  std::map<int64_t, std::array<int64_t, kTables>>
      rows;                  // by process, once the census has counted them
  uint64_t stamp = 0;        // changes with its contents
  int64_t journal_file = 0;  // its number among the source's, if there is no segment
};

// The records of a PieceFiles in memory. Each table is read when it is first needed. Thread-safe.
class Piece {
 public:
  template <typename Row>
  using ByProcess = std::map<int64_t, std::vector<Row>>;

  explicit Piece(const PieceFiles& files) : files_(files) {}

  const PieceFiles& files() const { return files_; }
  // In the order of comes_before().
  template <typename Row>
  const ByProcess<Row>& rows(Database& database);
  // By its id in a stored table.
  const Name& name(Database& database, int64_t id);
  // Of a name that a range has.
  std::string_view label_text(const Name& name) const;
  // Fills in those that it has, of the texts that are empty.
  void find_texts(Texts& texts);
  size_t bytes() const { return bytes_; }

 private:
  void read_names(Database& database);
  void read(Database& database, ByProcess<Work>& rows);
  void read(Database& database, ByProcess<Call>& rows);
  void read(Database& database, ByProcess<Range>& rows);
  void read(Database& database, ByProcess<StreamWait>& rows);
  void read(Database& database, ByProcess<Collective>& rows);
  void read(Database& database, ByProcess<CpuSample>& rows);
  IntegerMap<const Shape*> read_shapes(Database& database);
  const Shape* copy_shape(int64_t direction, int64_t source_kind, int64_t destination_kind);
  const Lane* lane(const Lane& wanted);
  Name& name_of(int64_t id);
  Name& range_name(int64_t id);
  int64_t keep_text(std::string_view text);

  const PieceFiles& files_;
  std::mutex mutex_;
  std::atomic<size_t> bytes_ = 0;
  bool has_names_ = false;
  std::deque<Name> names_;
  IntegerMap<Name*> names_by_id_;
  Name no_name_;
  // Kernels' names, and the labels and patterns that are no name.
  Texts kernel_texts_, range_texts_;
  std::deque<Shape> shapes_;
  std::map<std::array<int64_t, 3>, Shape> copy_shapes_;
  std::map<std::array<int64_t, 3>, Lane> lanes_;
  std::map<std::pair<int64_t, int64_t>, RangeKind> range_kinds_;
  std::tuple<std::optional<ByProcess<Work>>, std::optional<ByProcess<Call>>,
             std::optional<ByProcess<Range>>, std::optional<ByProcess<StreamWait>>,
             std::optional<ByProcess<Collective>>, std::optional<ByProcess<CpuSample>>>
      tables_;
};

// Calls `on_row` with the values of each row of a SELECT whose columns are all BIGINT.
template <size_t Columns, typename OnRow>
void for_each_row(Database& database, const std::string& select, const OnRow& on_row) {
  database.stream(select, [&](const auto&, duckdb_data_chunk chunk) {
    const auto columns = [chunk]<size_t... Number>(std::index_sequence<Number...>) {
      return std::array{IntegerColumn(chunk, Number)...};
    }(std::make_index_sequence<Columns>());
    for (idx_t row = 0, rows = duckdb_data_chunk_get_size(chunk); row < rows; ++row)
      std::apply([&](const auto&... column) { on_row(column[row]...); }, columns);
  });
}

}  // namespace kernwire::engine::derive
