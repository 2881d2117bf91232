#pragma once

#include <functional>
#include <map>
#include <memory>
#include <unordered_map>

#include "common/records/batch_columns.h"
#include "common/schema/stored_tables.h"
#include "kernwire/internal/engine.pb.h"
#include "server/engine/database.h"

namespace kernwire::engine {

using schema::stored_table;
using schema::stored_tables;
using schema::StoredTable;

// Whether a kernel's name can be a mangled one. Some sources keep only the demangled form.
inline bool is_symbol(std::string_view name) {
  return name.find_first_of(" (<:") == std::string_view::npos;
}

// Decodes journals into tables of the stored form, in the schema `journal`. Sealing writes those
// tables out, and a query reads them beside the segments, so both see the same rows.
class Loader {
 public:
  // A batch's rows of one table, as Appender::add_columns() takes them. The second column is the
  // time, and has a value for each row.
  using Columns = std::vector<std::vector<int64_t>>;
  // `file` counts the source's journal files from 0.
  using TakeRecords = std::function<void(std::string_view table, int64_t file, Columns columns)>;

  // Creates the tables. Dictionary ids count up from `first_id`. With `take_records`, the records
  // go there, and only dictionaries and facts go into the tables.
  Loader(Database& database, int64_t first_id, TakeRecords take_records = {});

  // From now on, each large batch is decoded on another thread, which ends before load() does.
  void use_spare_core() { has_spare_core_ = true; }
  // `on_batch` sees each batch too. Returns how many the files hold, sealed ones included.
  int64_t load(const internal::SourceData& source,
               const std::function<void(uint64_t sequence, v1::Batch&)>& on_batch = {});
  // Returns the names of the tables that have rows.
  std::vector<std::string> finish();

 private:
  Appender& table(std::string_view name);
  int64_t name_id(const std::string& name);
  int64_t kernel_name_id(const v1::Batch& batch, uint32_t index,
                         const v1::KernelSpelling* spelling);
  std::vector<int64_t> shape_ids(const v1::Batch& batch);
  void add_records(const internal::SourceData& source, int64_t file, const v1::Batch& batch);
  void add_facts(const internal::SourceData& source, uint64_t sequence, const v1::Batch& batch);

  Database& database_;
  int64_t next_id_;
  bool has_spare_core_ = false;
  const TakeRecords take_records_;
  std::map<std::string, std::unique_ptr<Appender>, std::less<>> appenders_;
  std::unordered_map<std::string, int64_t> names_;
  std::unordered_map<std::string, int64_t> kernel_names_;
  std::unordered_map<std::string, int64_t> shapes_;
};

}  // namespace kernwire::engine
