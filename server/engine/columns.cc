#include "server/engine/columns.h"

#include <unordered_map>

namespace kernwire::engine {
namespace {

// `value_at` is asked only for the rows that are not NULL.
template <typename Values, typename ValueAt>
void fill(Values& values, const uint64_t* validity, idx_t first, idx_t end, ValueAt value_at) {
  values.Resize(static_cast<int>(end - first), 0);
  auto* data = values.mutable_data();
  for (idx_t at = first; at < end; ++at) {
    if (is_valid(validity, at)) data[at - first] = value_at(at);
  }
}

void mark_nulls(v1::Column& column, const uint64_t* validity, idx_t first, idx_t end) {
  if (validity == nullptr) return;
  std::string nulls(end - first, 0);
  for (idx_t at = first; at < end; ++at) nulls[at - first] = is_valid(validity, at) ? 0 : 1;
  if (nulls.find(1) != std::string::npos) column.set_nulls(std::move(nulls));
}

}  // namespace

size_t fill_column(v1::Column& column, duckdb_vector vector, idx_t first, idx_t end) {
  const void* data = duckdb_vector_get_data(vector);
  const uint64_t* validity = duckdb_vector_get_validity(vector);
  mark_nulls(column, validity, first, end);
  size_t bytes = 0;
  if (column.type() == v1::Column::REAL) {
    fill(*column.mutable_reals(), validity, first, end,
         [data](idx_t at) { return static_cast<const double*>(data)[at]; });
  } else if (column.type() == v1::Column::INTEGER) {
    fill(*column.mutable_integers(), validity, first, end,
         [data](idx_t at) { return static_cast<const int64_t*>(data)[at]; });
  } else if (column.type() == v1::Column::BOOLEAN) {
    fill(*column.mutable_integers(), validity, first, end,
         [data](idx_t at) { return static_cast<const bool*>(data)[at] ? 1 : 0; });
  } else {
    std::unordered_map<std::string_view, int> indexes;
    fill(*column.mutable_integers(), validity, first, end, [&](idx_t at) {
      const std::string_view text = text_of(static_cast<const duckdb_string_t*>(data)[at]);
      const auto [entry, is_new] = indexes.try_emplace(text, column.texts_size());
      if (is_new) {
        column.add_texts(std::string(text));
        bytes += text.size();
      }
      return entry->second;
    });
  }
  return bytes;
}

}  // namespace kernwire::engine
