#include "common/schema/stored_tables.h"

#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>

#include "kernwire/v1/batch.pb.h"

namespace kernwire::schema {
namespace {

using google::protobuf::Descriptor;
using google::protobuf::FieldDescriptor;
using enum Type;
using enum StoredTable::Kind;
using Columns = std::vector<StoredColumn>;

// Batch numbers its records from 10, its facts from 30, and what is no table from 50.
constexpr int kFirstRecords = v1::Batch::kKernelsFieldNumber;
constexpr int kFirstFacts = v1::Batch::kProcessesFieldNumber;
constexpr int kEndOfTables = v1::Batch::kOutputFieldNumber;

Columns operator+(Columns columns, const Columns& more) {
  columns.insert(columns.end(), more.begin(), more.end());
  return columns;
}

// A record's field that is named as a dictionary's id refers to that dictionary.
std::vector<StoredTable> dictionaries() {
  return {
      {kNames, kDictionary, {{"id"}, {"text", kText}}},
      {kKernelNames,
       kDictionary,
       {{"kernel_name"}, {"name", kText}, {"short_name", kText}, {"mangled_name", kText}}},
      {kShapes, kDictionary,
       Columns{{"shape"}, {"kernel_name", kInteger, kKernelNames}} +
           columns_of(*v1::KernelShape::descriptor(), 1)},
  };
}

Type type_of(const FieldDescriptor& field) {
  switch (field.cpp_type()) {
    case FieldDescriptor::CPPTYPE_INT64:
      return kInteger;
    case FieldDescriptor::CPPTYPE_DOUBLE:
      return kReal;
    case FieldDescriptor::CPPTYPE_BOOL:
      return kBoolean;
    case FieldDescriptor::CPPTYPE_STRING:
      return kText;
    default:
      throw std::logic_error(field.full_name() + " must be an int64, double, bool or string");
  }
}

bool is_declared_as_text(std::string_view table, std::string_view column_name) {
  return std::ranges::any_of(public_tables(), [&](const Table& declared) {
    const Column* column = declared.column(column_name);
    return declared.stored_name() == table && column != nullptr && column->type == kText;
  });
}

// By the rules for names that batch.proto gives.
StoredColumn column_of(std::string_view table, const FieldDescriptor& field) {
  std::string name = field.name();
  const bool is_real = name.ends_with("_bits");
  if (is_real || name.ends_with("_delta")) name.erase(name.rfind('_'));
  if (is_real) return {name, kReal};
  if (name == "start" || name == "time" || name == "duration") return {name + "_ns"};
  if (is_declared_as_text(table, name)) return {name, kInteger, kNames};
  static const std::vector<StoredTable> kDictionaries = dictionaries();
  for (const StoredTable& dictionary : kDictionaries) {
    if (dictionary.name != kNames && dictionary.columns.front().name == name)
      return {name, kInteger, dictionary.name};
  }
  return {name};
}

Columns stored_columns_of(const StoredColumn& column) {
  if (column.name == "lane") return columns_of(*v1::Lane::descriptor());
  if (column.name == "thread") return columns_of(*v1::Thread::descriptor());
  if (column.name == "duration_ns") return {column, {"unfinished", kBoolean}};
  return {column};
}

void add_fields(StoredTable& table, const Descriptor& message, const FieldDescriptor* group) {
  for (int i = 0; i < message.field_count(); ++i) {
    const FieldDescriptor* field = message.field(i);
    if (field->message_type() != nullptr) {
      add_fields(table, *field->message_type(), field);
      continue;
    }
    table.record_fields.push_back({column_of(table.name, *field), group, field});
    table.columns = table.columns + stored_columns_of(table.record_fields.back().column);
  }
}

StoredTable record_table(const FieldDescriptor& records) {
  StoredTable table{records.name(), kRecords, {{"source"}}, "", &records};
  add_fields(table, *records.message_type(), nullptr);
  table.order = "process, " + table.record_fields.front().column.name;
  return table;
}

StoredTable fact_table(const FieldDescriptor& facts) {
  return {facts.name(), kFacts,
          Columns{{"source"}, {"version"}} + columns_of(*facts.message_type()), "", &facts};
}

}  // namespace

const StoredColumn* StoredTable::column(std::string_view column_name) const {
  const auto found = std::ranges::find(columns, column_name, &StoredColumn::name);
  return found == columns.end() ? nullptr : &*found;
}

bool StoredTable::has_doubles() const {
  return std::ranges::count(columns, kReal, &StoredColumn::type) > 0;
}

std::string StoredTable::column_definitions() const {
  std::string sql;
  for (const StoredColumn& each : columns)
    sql += fmt::format("{}{} {}", sql.empty() ? "" : ", ", each.name, sql_type(each.type));
  return sql;
}

const std::vector<StoredTable>& stored_tables() {
  static const auto tables = [] {
    std::vector<StoredTable> all = dictionaries();
    for (int number = kFirstRecords; number < kEndOfTables; ++number) {
      if (const FieldDescriptor* field = v1::Batch::descriptor()->FindFieldByNumber(number))
        all.push_back(number < kFirstFacts ? record_table(*field) : fact_table(*field));
    }
    return all;
  }();
  return tables;
}

const StoredTable& stored_table(std::string_view name) {
  const auto found = std::ranges::find(stored_tables(), name, &StoredTable::name);
  if (found == stored_tables().end())
    throw std::out_of_range(fmt::format("there is no stored table '{}'", name));
  return *found;
}

std::vector<std::string> with_dictionaries(std::string_view table) {
  std::vector<std::string> needed = {std::string(table)};
  for (size_t i = 0; i < needed.size(); ++i) {
    for (const StoredColumn& column : stored_table(needed[i]).columns) {
      if (!column.dictionary.empty() && std::ranges::count(needed, column.dictionary) == 0)
        needed.emplace_back(column.dictionary);
    }
  }
  return needed;
}

Columns columns_of(const Descriptor& message, int first_field) {
  Columns columns;
  for (int i = first_field; i < message.field_count(); ++i)
    columns.push_back({message.field(i)->name(), type_of(*message.field(i))});
  return columns;
}

}  // namespace kernwire::schema
