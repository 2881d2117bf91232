// The tables of the stored form (docs/formats.md). They follow from the messages of batch.proto
// and from the declarations, so a new column, record or fact needs no change here.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "common/schema/table.h"

namespace google::protobuf {
class Descriptor;
class FieldDescriptor;
}  // namespace google::protobuf

namespace kernwire::schema {

constexpr const char* kNames = "names";
constexpr const char* kKernelNames = "kernel_names";
constexpr const char* kShapes = "shapes";

struct StoredColumn {
  std::string name;
  Type type = Type::kInteger;
  std::string_view dictionary;  // the table whose ids it holds, if any
};

// A repeated field of a record's message. A lane, a thread or a duration is stored as several
// columns, and then only the name in `column` is set.
struct RecordField {
  StoredColumn column;
  const google::protobuf::FieldDescriptor* group = nullptr;  // such as `gpu`, if it is inside one
  const google::protobuf::FieldDescriptor* field = nullptr;
};

struct StoredTable {
  enum class Kind { kDictionary, kRecords, kFacts };

  std::string name;
  Kind kind;
  std::vector<StoredColumn> columns;  // a dictionary's first is its id
  std::string order;                  // of the rows in a segment; may be empty
  const google::protobuf::FieldDescriptor* batch_field = nullptr;  // of records and facts
  std::vector<RecordField> record_fields;                          // the first is the time

  // Null if there is none.
  const StoredColumn* column(std::string_view column_name) const;
  bool has_doubles() const;
  // As in CREATE TABLE.
  std::string column_definitions() const;
};

// A dictionary comes before every table that refers to it.
const std::vector<StoredTable>& stored_tables();
// Throws std::out_of_range if there is none.
const StoredTable& stored_table(std::string_view name);

// The table, and every dictionary that its rows need.
std::vector<std::string> with_dictionaries(std::string_view table);

// One for each field. Throws std::logic_error for any but int64, double, bool and string.
std::vector<StoredColumn> columns_of(const google::protobuf::Descriptor& message,
                                     int first_field = 0);

}  // namespace kernwire::schema
