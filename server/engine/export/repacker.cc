#include "server/engine/export/repacker.h"

#include <bit>
#include <limits>

#include "common/cuda/kernel_names.h"
#include "common/records/batch_codec.h"
#include "server/engine/loader.h"

namespace kernwire::engine {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;

// Well within the limits of a batch, even where no value packs small.
constexpr size_t kBatchRows = 50'000;
constexpr size_t kBatchBytes = 4 << 20;

void create_submessages(Message& message) {
  for (int i = 0; i < message.GetDescriptor()->field_count(); ++i) {
    const FieldDescriptor* field = message.GetDescriptor()->field(i);
    if (field->message_type() != nullptr && !field->is_repeated() &&
        field->message_type() != v1::SourceEnd::descriptor()) {
      create_submessages(*message.GetReflection()->MutableMessage(&message, field));
    }
  }
}

template <typename Map, typename Key, typename Add>
int64_t find_or_add(Map& indexes, const Key& key, const Add& add) {
  if (const auto found = indexes.find(key); found != indexes.end()) return found->second;
  const int64_t index = add();
  indexes.emplace(key, index);
  return index;
}

}  // namespace

Repacker::Repacker(Selection& selection, const internal::SourceData& source, Sink sink)
    : selection_(selection), source_(source), sink_(std::move(sink)) {
  load_dictionaries();
}

void Repacker::load_dictionaries() {
  selection_.for_each_row("SELECT id, text FROM stored.names", [&](const StoredRow& row) {
    names_.emplace(row.integer(0), row.text(1));
  });
  selection_.for_each_row(
      "SELECT kernel_name, name, short_name, mangled_name FROM stored.kernel_names",
      [&](const StoredRow& row) {
        const std::string demangled(row.text(1));
        KernelName& kernel = kernel_names_[row.integer(0)];
        kernel.name = row.is_null(3) ? demangled : row.text(3);
        // Loader takes a single word for a symbol.
        if (row.is_null(3) && is_symbol(demangled)) kernel.name += "()";
        kernel.is_spelled =
            demangle(kernel.name) != demangled || short_kernel_name(demangled) != row.text(2);
        if (!kernel.is_spelled) return;
        kernel.demangled = demangled;
        kernel.short_name = row.text(2);
      });
  selection_.for_each_row("FROM stored.shapes", [&](const StoredRow& row) {
    Shape& shape = shapes_[row.integer(0)];
    shape.kernel_name = row.integer(1);
    set_fields(shape.shape, 1, row, 2);
  });
}

void Repacker::set_fields(Message& message, int first_field, const StoredRow& row,
                          idx_t first_column) const {
  idx_t column = first_column;
  for (int i = first_field; i < message.GetDescriptor()->field_count(); ++i, ++column) {
    if (row.is_null(column)) continue;
    const FieldDescriptor* field = message.GetDescriptor()->field(i);
    if (field->type() == FieldDescriptor::TYPE_STRING) {
      message.GetReflection()->SetString(&message, field, std::string(row.text(column)));
      continue;
    }
    if (field->type() == FieldDescriptor::TYPE_BOOL) {
      message.GetReflection()->SetBool(&message, field, row.is_true(column));
      continue;
    }
    int64_t value = row.integer(column);
    if (field->type() == FieldDescriptor::TYPE_DOUBLE) {
      message.GetReflection()->SetDouble(&message, field, std::bit_cast<double>(value));
      continue;
    }
    if (field->name() == "process") value %= kProcessesPerSource;
    if (field->name() == "start_ns" || field->name() == "end_ns") value += source_.origin_ns();
    message.GetReflection()->SetInt64(&message, field, value);
  }
}

int64_t Repacker::add_name(const std::string& text) {
  // Each byte that was not UTF-8 is stored as three.
  batch_.add_names(text.substr(0, kMaxNameBytes));
  bytes_ += text.size();
  return batch_.names_size() - 1;
}

int64_t Repacker::name_index(int64_t id) {
  return find_or_add(indexes_.names, id, [&] { return add_name(names_.at(id)); });
}

int64_t Repacker::kernel_name_index(int64_t id) {
  return find_or_add(indexes_.kernel_names, id, [&] {
    const KernelName& kernel = kernel_names_.at(id);
    const int64_t index = add_name(kernel.name);
    if (kernel.is_spelled) {
      v1::KernelSpelling& spelling = *batch_.add_spellings();
      spelling.set_name(index);
      spelling.set_demangled_name(add_name(kernel.demangled));
      spelling.set_short_name(add_name(kernel.short_name));
    }
    return index;
  });
}

int64_t Repacker::shape_index(int64_t id) {
  return find_or_add(indexes_.shapes, id, [&] {
    const Shape& stored = shapes_.at(id);
    v1::KernelShape& shape = *batch_.add_shapes();
    shape = stored.shape;
    shape.set_name(kernel_name_index(stored.kernel_name));
    bytes_ += shape.ByteSizeLong();
    return batch_.shapes_size() - 1;
  });
}

template <typename Entry>
int64_t Repacker::entry_index(google::protobuf::RepeatedPtrField<Entry>& entries,
                              const StoredRow& row, idx_t& column) {
  const idx_t first = column;
  std::array<int64_t, 4> key{};
  for (int i = 0; i < Entry::descriptor()->field_count(); ++i) key.at(i) = row.integer(column++);
  return find_or_add(indexes_.lanes_and_threads, key, [&] {
    set_fields(*entries.Add(), 0, row, first);
    return entries.size() - 1;
  });
}

// Reads one batch column's value, and moves `column` past the stored columns that hold it.
int64_t Repacker::take_value(ColumnRole role, const StoredRow& row, idx_t& column) {
  using enum ColumnRole;
  if (role == kLane) return entry_index(*batch_.mutable_lanes(), row, column);
  if (role == kThread) return entry_index(*batch_.mutable_threads(), row, column);
  const idx_t own = column++;
  if (role == kDuration && row.is_true(column++)) return kUnfinished;
  if (row.is_null(own)) {
    return role == kReal ? std::bit_cast<int64_t>(std::numeric_limits<double>::quiet_NaN()) : kNull;
  }
  const int64_t value = row.integer(own);
  if (role == kTime) return value + source_.origin_ns();
  if (role == kName) return name_index(value);
  return role == kShape ? shape_index(value) : value;
}

// A batch holds rows of one table only, so its lanes and threads never share a key.
void Repacker::send_table(size_t table) {
  TableView view = record_tables(batch_)[table];
  std::vector<uint64_t> previous;
  selection_.for_each_row(
      "SELECT * EXCLUDE (source) FROM stored." + std::string(view.name), [&](const StoredRow& row) {
        if (rows_++ == 0) {
          create_submessages(batch_);
          view = record_tables(batch_)[table];
          previous.assign(view.columns.size(), 0);
        }
        idx_t stored_column = 0;
        for (size_t i = 0; i < view.columns.size(); ++i) {
          const ColumnView& column = view.columns[i];
          const auto value = static_cast<uint64_t>(take_value(column.role, row, stored_column));
          // The view points into batch_, which is ours to change.
          const_cast<google::protobuf::RepeatedField<int64_t>*>(column.values)
              ->Add(static_cast<int64_t>(value - previous[i]));
          if (column.role == ColumnRole::kTime || column.role == ColumnRole::kDelta)
            previous[i] = value;
        }
        if (full()) flush();
      });
  flush();
}

void Repacker::send_records() {
  for (size_t table = 0; table < record_tables(batch_).size(); ++table) send_table(table);
}

void Repacker::send_facts() {
  for (const FieldDescriptor* facts : fact_tables()) {
    selection_.for_each_row(
        "SELECT * EXCLUDE (source, version) FROM stored." + facts->name() + " ORDER BY version",
        [&](const StoredRow& row) {
          Message& fact = *v1::Batch::GetReflection()->AddMessage(&batch_, facts);
          set_fields(fact, 0, row, 0);
          ++rows_;
          bytes_ += fact.ByteSizeLong();
          if (full()) flush();
        });
  }
  flush();
}

bool Repacker::full() const {
  return rows_ >= kBatchRows || bytes_ >= kBatchBytes;
}

void Repacker::flush() {
  if (rows_ == 0) return;
  sink_(batch_);
  batch_.Clear();
  indexes_ = {};
  rows_ = bytes_ = 0;
}

}  // namespace kernwire::engine
