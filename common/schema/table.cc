#include "common/schema/table.h"

#include <algorithm>

namespace kernwire::schema {

std::string_view sql_type(Type type) {
  switch (type) {
    case Type::kInteger:
      return "BIGINT";
    case Type::kReal:
      return "DOUBLE";
    case Type::kBoolean:
      return "BOOLEAN";
    case Type::kText:
      return "VARCHAR";
    case Type::kTimestamp:
      return "TIMESTAMP";
    case Type::kTextMap:
      return "MAP(VARCHAR, VARCHAR)";
  }
  return {};
}

const Column* Table::column(std::string_view column_name) const {
  const auto found = std::ranges::find(columns, column_name, &Column::name);
  return found == columns.end() ? nullptr : &*found;
}

}  // namespace kernwire::schema
