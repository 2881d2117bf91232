#pragma once

#include <optional>
#include <string_view>

#include "kernwire/v1/export.pb.h"

namespace kernwire::cli {

// A column of an ExportPart, which must outlive it. One that the part lacks is all NULL.
class Field {
 public:
  Field() = default;
  // Throws Error if the column does not hold a value for each row.
  Field(const v1::ExportPart& part, const v1::Column& column);
  Field(const v1::ExportPart& part, std::string_view name);

  bool is_null(int row) const {
    return column_ == nullptr || (!column_->nulls().empty() && column_->nulls()[row] != 0);
  }
  std::optional<int64_t> integer(int row) const {
    if (is_null(row) || column_->type() == v1::Column::REAL) return std::nullopt;
    return column_->integers(row);
  }
  std::optional<double> real(int row) const {
    if (is_null(row) || column_->type() != v1::Column::REAL) return std::nullopt;
    return column_->reals(row);
  }
  std::optional<std::string_view> text(int row) const {
    if (is_null(row) || column_->type() != v1::Column::TEXT) return std::nullopt;
    return column_->texts(static_cast<int>(column_->integers(row)));
  }

 private:
  const v1::Column* column_ = nullptr;
};

inline int rows_of(const v1::ExportPart& part) {
  return static_cast<int>(part.rows());
}

// Exact: "1234.567".
std::string in_microseconds(int64_t nanoseconds);

}  // namespace kernwire::cli
