#include "common/records/batch_columns.h"

#include <stdexcept>

#include "common/schema/stored_tables.h"

namespace kernwire {
namespace {

using enum ColumnRole;
using google::protobuf::FieldDescriptor;
using google::protobuf::Message;
using schema::StoredTable;

ColumnRole role_of(const schema::RecordField& record_field) {
  const schema::StoredColumn& column = record_field.column;
  if (column.dictionary == schema::kNames) return kName;
  if (column.dictionary == schema::kShapes) return kShape;
  if (!column.dictionary.empty())
    throw std::logic_error("the dictionary of " + column.name + " needs a ColumnRole");
  if (column.type == schema::Type::kReal) return kReal;
  if (column.name == "start_ns" || column.name == "time_ns") return kTime;
  if (column.name == "duration_ns") return kDuration;
  if (column.name == "lane") return kLane;
  if (column.name == "thread") return kThread;
  return record_field.field->name().ends_with("_delta") ? kDelta : kPlain;
}

// The message itself, if `field` is null.
const Message& part_of(const Message& message, const FieldDescriptor* field) {
  // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): no caller gives a temporary
  return field == nullptr ? message : message.GetReflection()->GetMessage(message, field);
}

const google::protobuf::RepeatedField<int64_t>& values_of(const Message& message,
                                                          const FieldDescriptor* field) {
  // GetRepeatedField is deprecated, but its replacement gives no array and makes a virtual call for
  // each value.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
  return message.GetReflection()->GetRepeatedField<int64_t>(message, field);
#pragma GCC diagnostic pop
}

}  // namespace

std::vector<TableView> record_tables(const v1::Batch& batch) {
  std::vector<TableView> views;
  for (const StoredTable& table : schema::stored_tables()) {
    if (table.kind != StoredTable::Kind::kRecords) continue;
    const Message& records = part_of(batch, table.batch_field);
    TableView& view = views.emplace_back(TableView{table.name});
    view.columns.reserve(table.record_fields.size());
    for (const schema::RecordField& each : table.record_fields) {
      view.columns.push_back(
          {each.column.name, role_of(each), &values_of(part_of(records, each.group), each.field)});
    }
  }
  return views;
}

const std::vector<const FieldDescriptor*>& fact_tables() {
  static const auto tables = [] {
    std::vector<const FieldDescriptor*> fields;
    for (const StoredTable& table : schema::stored_tables()) {
      if (table.kind == StoredTable::Kind::kFacts) fields.push_back(table.batch_field);
    }
    return fields;
  }();
  return tables;
}

int64_t count_records(const v1::Batch& batch) {
  int64_t records = 0;
  for (const TableView& table : record_tables(batch)) records += table.rows();
  return records;
}

std::vector<int64_t> expand_column(const ColumnView& column, int rows) {
  std::vector<int64_t> values(column.values->begin(), column.values->end());
  if (column.role == kTime || column.role == kDelta) {
    uint64_t sum = 0;  // unsigned, since a hostile batch may overflow it
    for (int64_t& value : values) value = static_cast<int64_t>(sum += value);
  }
  values.resize(rows, kNull);
  return values;
}

void shift_record_times(v1::Batch& batch, int64_t nanoseconds) {
  for (const TableView& table : record_tables(batch)) {
    if (table.rows() == 0) continue;
    // The view points into `batch`, which is ours to change.
    auto& deltas = const_cast<google::protobuf::RepeatedField<int64_t>&>(*table.columns[0].values);
    int64_t time = 0;
    int64_t previous = 0;
    for (int64_t& delta : deltas) {
      time += delta;
      const int64_t shifted = time == kNull ? kNull : time + nanoseconds;
      delta = shifted - previous;
      previous = shifted;
    }
  }
}

}  // namespace kernwire
