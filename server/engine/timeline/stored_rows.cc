#include "server/engine/timeline/stored_rows.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/os/error.h"
#include "common/os/files.h"
#include "common/schema/stored_tables.h"

namespace kernwire::engine {
namespace {

using google::protobuf::FieldDescriptor;
using Vectors = std::span<const duckdb_vector>;

// As in timeline/sql/events.sql.
constexpr int kLongestName = 256;

}  // namespace

void StoredRows::read(const std::string& select, const std::string& table, const std::string& rest,
                      const std::function<void(Vectors, idx_t)>& on_chunk) {
  std::string from = "journal." + table;
  if (job_.is_segment()) {
    const auto file = std::ranges::find(job_.files(), table, &internal::TableFile::table);
    if (file == job_.files().end()) return;
    // DuckDB would take [, * and ? in the folders' names for a pattern.
    const fs::path path = file->path();
    if (chdir(path.parent_path().c_str()) != 0) throw_errno("cannot read " + path.string());
    from = "read_parquet(" + sql_text(path.filename().native()) + ")";
  }
  database_.stream(fmt::format("{} FROM {} {}", select, from, rest),
                   [&](const std::vector<Database::Column>& columns, duckdb_data_chunk chunk) {
                     std::vector<duckdb_vector> vectors(columns.size());
                     for (idx_t i = 0; i < vectors.size(); ++i)
                       vectors[i] = duckdb_data_chunk_get_vector(chunk, i);
                     on_chunk(vectors, duckdb_data_chunk_get_size(chunk));
                   });
}

const std::string& StoredRows::name(int64_t id) {
  if (!names_) {
    names_.emplace();
    read(fmt::format("SELECT id, left(text, {})", kLongestName), schema::kNames, "",
         [this](Vectors columns, idx_t rows) {
           for (idx_t row = 0; row < rows; ++row)
             names_->emplace(integer_at(columns[0], row), text_at(columns[1], row));
         });
  }
  return (*names_)[id];
}

const StoredRows::Kernel& StoredRows::kernel_of(int64_t shape) {
  if (shapes_.empty()) {
    read("SELECT shape, kernel_name", schema::kShapes, "", [this](Vectors columns, idx_t rows) {
      for (idx_t row = 0; row < rows; ++row)
        shapes_[integer_at(columns[0], row)] = integer_at(columns[1], row);
    });
    read(fmt::format(
             "SELECT kernel_name, left(short_name, {}), communicates(name, short_name)::BIGINT",
             kLongestName),
         schema::kKernelNames, "", [this](Vectors columns, idx_t rows) {
           for (idx_t row = 0; row < rows; ++row) {
             kernels_[integer_at(columns[0], row)] = {std::string(text_at(columns[1], row)),
                                                      integer_at(columns[2], row) == 1};
           }
         });
  }
  return kernels_[shapes_[shape]];
}

bool StoredRows::has_collective(int64_t process, int64_t stream, int64_t start_ns) {
  if (!collectives_) {
    collectives_.emplace();
    read("SELECT process, stream, start_ns", "collectives", "",
         [this](Vectors columns, idx_t rows) {
           for (idx_t row = 0; row < rows; ++row) {
             collectives_->push_back({integer_at(columns[0], row), integer_at(columns[1], row),
                                      integer_at(columns[2], row)});
           }
         });
    std::ranges::sort(*collectives_);
  }
  return std::ranges::binary_search(*collectives_, std::array{process, stream, start_ns});
}

v1::Batch StoredRows::facts() {
  const std::pair<std::string, std::vector<std::string>> wanted[] = {
      {"processes", {"process", "pid", "rank", "command"}},
      {"devices", {"device", "name"}},
      {"labels", {"process", "kind", "id", "name"}},
      {"windows", {"process", "start_ns", "end_ns"}}};
  v1::Batch batch;
  for (const auto& table : wanted) {
    const FieldDescriptor* list = v1::Batch::descriptor()->FindFieldByName(table.first);
    const auto add_facts = [&](Vectors columns, idx_t rows) {
      for (idx_t row = 0; row < rows; ++row) {
        auto* fact = v1::Batch::GetReflection()->AddMessage(&batch, list);
        for (size_t i = 0; i < columns.size(); ++i) {
          const FieldDescriptor* field = list->message_type()->FindFieldByName(table.second[i]);
          if (is_null_at(columns[i], row)) continue;
          if (field->type() == FieldDescriptor::TYPE_STRING) {
            fact->GetReflection()->SetString(fact, field, std::string(text_at(columns[i], row)));
          } else {
            fact->GetReflection()->SetInt64(fact, field, integer_at(columns[i], row));
          }
        }
      }
    };
    read(fmt::format("SELECT {}", fmt::join(table.second, ", ")), table.first, "ORDER BY version",
         add_facts);
  }
  return batch;
}

}  // namespace kernwire::engine
