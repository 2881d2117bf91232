#include "server/engine/loader.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <future>

#include "common/cuda/kernel_names.h"
#include "common/records/batch_codec.h"
#include "common/records/record_log.h"
#include "common/schema/notes.h"
#include "server/store/clock_track.h"

namespace kernwire::engine {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;
using Column = std::vector<int64_t>;

constexpr int64_t kNullValue = Appender::kNullValue;
// A fact's version is its batch's sequence number, then its place in the batch.
constexpr int64_t kVersionsPerBatch = 2 * kMaxBatchEntries;

bool is_set(const Message& message, const FieldDescriptor* field) {
  return !field->has_presence() || message.GetReflection()->HasField(message, field);
}

// Only starts and instants go through this: durations are never rescaled.
int64_t session_time(int64_t time, const internal::SourceData& source) {
  const auto& knots = source.clock();
  if (knots.empty()) return time - source.origin_ns();
  const auto next = std::partition_point(
      knots.begin(), knots.end(),
      [time](const internal::ClockKnot& knot) { return knot.time_ns() <= time; });
  const auto knot = [](auto at) { return server::ClockKnot{at->time_ns(), at->correction_ns()}; };
  const int64_t correction = next == knots.begin() ? next->correction_ns()
                             : next == knots.end()
                                 ? (next - 1)->correction_ns()
                                 : server::correction_between(knot(next - 1), knot(next), time);
  return time + correction - source.origin_ns();
}

// Processes are numbered apart within the session, and times count from its origin.
int64_t stored_integer(const Message& message, const FieldDescriptor* field,
                       const internal::SourceData& source) {
  if (!is_set(message, field)) return kNullValue;
  const int64_t value = message.GetReflection()->GetInt64(message, field);
  if (field->name() == "process") return source.position() * kProcessesPerSource + value;
  if (field->name() == "start_ns" || field->name() == "end_ns") return session_time(value, source);
  return value;
}

int64_t stored_real(int64_t bits) {
  const auto value = std::bit_cast<double>(bits);
  if (std::isnan(value)) return kNullValue;
  return value == 0 ? 0 : bits;  // a negative zero has the bits of kNullValue
}

void add_fields(Appender& table, const Message& message, int first_field,
                const internal::SourceData& source) {
  for (int i = first_field; i < message.GetDescriptor()->field_count(); ++i) {
    const FieldDescriptor* field = message.GetDescriptor()->field(i);
    if (!is_set(message, field)) {
      table.add_null();
    } else if (field->type() == FieldDescriptor::TYPE_STRING) {
      table.add(message.GetReflection()->GetString(message, field));
    } else if (field->type() == FieldDescriptor::TYPE_DOUBLE) {
      table.add_real(message.GetReflection()->GetDouble(message, field));
    } else if (field->type() == FieldDescriptor::TYPE_BOOL) {
      table.add(int64_t{message.GetReflection()->GetBool(message, field)});
    } else {
      table.add(stored_integer(message, field, source));
    }
  }
  table.end_row();
}

// Most columns have the same value all through a batch. Such a column is returned as that one
// value.
Column values_of(const ColumnView& column, int rows) {
  if (column.values->empty()) return {kNull};
  const bool has_deltas = column.role == ColumnRole::kTime || column.role == ColumnRole::kDelta;
  if (!has_deltas &&
      std::equal(column.values->begin() + 1, column.values->end(), column.values->begin()))
    return {column.values->Get(0)};
  return expand_column(column, rows);
}

// Replaces indexes into a dictionary of lanes or threads with one column for each of its fields.
template <typename Entry>
void spread(std::vector<Column>& columns, const Column& indexes,
            const google::protobuf::RepeatedPtrField<Entry>& entries,
            const internal::SourceData& source) {
  for (int i = 0; i < Entry::descriptor()->field_count(); ++i) {
    Column values;
    for (const Entry& entry : entries) {
      values.push_back(stored_integer(entry, Entry::descriptor()->field(i), source));
    }
    if (std::equal(values.begin() + 1, values.end(), values.begin())) {
      columns.push_back({values.front()});
    } else {
      for (int64_t& index : columns.emplace_back(indexes)) index = values[index];
    }
  }
}

Column unfinished_among(const Column& durations) {
  if (std::ranges::find(durations, kUnfinished) == durations.end()) return {0};
  Column unfinished = durations;
  for (int64_t& value : unfinished) value = value == kUnfinished ? 1 : 0;
  return unfinished;
}

template <typename Convert>
Column with_known_values(Column values, Convert convert) {
  for (int64_t& value : values) value = value < 0 ? kNullValue : convert(value);
  return values;
}

v1::Batch gap_notice(uint64_t first, uint64_t last) {
  v1::Batch batch;
  v1::Gap& gap = *batch.add_gaps();
  gap.set_first_batch(static_cast<int64_t>(first));
  gap.set_last_batch(static_cast<int64_t>(last));
  *batch.add_notes() = notes::kUploadIncomplete.make(fmt::format(
      "Batches {} to {} of this run are not here, so totals may be too low. They went to another "
      "collector, or were damaged on a disk.",
      first, last));
  return batch;
}

struct ReadBatch {
  uint64_t sequence;
  std::future<v1::Batch> decoded;
};

std::optional<ReadBatch> read_batch(RecordLogReader& reader, bool has_spare_core) {
  constexpr size_t kBytesWorthAThread = 32 << 10;
  std::optional<v1::EncodedBatch> encoded = reader.next_batch();
  if (!encoded) return std::nullopt;
  const uint64_t sequence = encoded->sequence();
  // With both policies, it gets a thread if one can be had.
  const std::launch policy = has_spare_core && encoded->zstd().size() >= kBytesWorthAThread
                                 ? std::launch::async | std::launch::deferred
                                 : std::launch::deferred;
  // An argument would be moved into a thread that then fails to start, and be lost.
  const auto decode = [batch = std::make_shared<const v1::EncodedBatch>(std::move(*encoded))] {
    return decode_batch(*batch);
  };
  return ReadBatch{sequence, std::async(policy, decode)};
}

}  // namespace

Loader::Loader(Database& database, int64_t first_id, TakeRecords take_records)
    : database_(database), next_id_(first_id), take_records_(std::move(take_records)) {
  std::string sql = "CREATE SCHEMA journal;";
  for (const StoredTable& table : stored_tables()) {
    sql += fmt::format("CREATE TABLE journal.{} ({});", table.name, table.column_definitions());
  }
  database_.execute(sql);
}

Appender& Loader::table(std::string_view name) {
  auto found = appenders_.find(name);
  if (found == appenders_.end()) {
    found = appenders_
                .emplace(name, std::make_unique<Appender>(database_, "journal", std::string(name)))
                .first;
  }
  return *found->second;
}

int64_t Loader::name_id(const std::string& name) {
  const auto [entry, is_new] = names_.try_emplace(name, next_id_);
  if (is_new) table(schema::kNames).add_row(next_id_++, name);
  return entry->second;
}

int64_t Loader::kernel_name_id(const v1::Batch& batch, uint32_t index,
                               const v1::KernelSpelling* spelling) {
  const auto text = [&batch](uint32_t at) { return batch.names(static_cast<int>(at)); };
  const std::string name = text(index);
  const auto [entry, is_new] = kernel_names_.try_emplace(
      spelling != nullptr ? name + '\0' + text(spelling->demangled_name()) : name, next_id_);
  if (!is_new) return entry->second;
  const std::string demangled =
      spelling != nullptr ? text(spelling->demangled_name()) : demangle(name);
  table(schema::kKernelNames)
      .add_row(next_id_++, demangled,
               spelling != nullptr ? text(spelling->short_name()) : short_kernel_name(demangled),
               is_symbol(name) ? std::optional(name) : std::nullopt);
  return entry->second;
}

std::vector<int64_t> Loader::shape_ids(const v1::Batch& batch) {
  std::vector<const v1::KernelSpelling*> spellings(batch.names_size());
  for (const v1::KernelSpelling& spelling : batch.spellings())
    spellings[spelling.name()] = &spelling;
  std::vector<int64_t> ids;
  for (v1::KernelShape shape : batch.shapes()) {
    const int64_t name = kernel_name_id(batch, shape.name(), spellings[shape.name()]);
    shape.clear_name();
    const auto [entry, is_new] =
        shapes_.try_emplace(fmt::format("{} {}", name, shape.SerializeAsString()), next_id_);
    ids.push_back(entry->second);
    if (!is_new) continue;
    table(schema::kShapes).add(next_id_++);
    table(schema::kShapes).add(name);
    add_fields(table(schema::kShapes), shape, 1, {});
  }
  return ids;
}

void Loader::add_records(const internal::SourceData& source, int64_t file, const v1::Batch& batch) {
  const std::vector<int64_t> shapes = shape_ids(batch);
  std::vector<int64_t> names(batch.names_size(), kNullValue);
  const auto stored_name = [&](int64_t index) {
    if (names[index] == kNullValue) names[index] = name_id(batch.names(static_cast<int>(index)));
    return names[index];
  };
  const auto stored = [&](ColumnRole role, Column values) {
    switch (role) {
      case ColumnRole::kReal:
        std::ranges::transform(values, values.begin(), stored_real);
        return values;
      case ColumnRole::kTime:
        return with_known_values(std::move(values),
                                 [&](int64_t time) { return session_time(time, source); });
      case ColumnRole::kShape:
        return with_known_values(std::move(values), [&](int64_t index) { return shapes[index]; });
      case ColumnRole::kName:
        return with_known_values(std::move(values), stored_name);
      default:
        return with_known_values(std::move(values), std::identity());
    }
  };
  for (const TableView& view : record_tables(batch)) {
    if (view.rows() == 0) continue;
    Columns columns = {Column{source.key()}};
    for (const ColumnView& column : view.columns) {
      Column values = values_of(column, view.rows());
      if (column.role == ColumnRole::kLane) {
        spread(columns, values, batch.lanes(), source);
      } else if (column.role == ColumnRole::kThread) {
        spread(columns, values, batch.threads(), source);
      } else if (column.role == ColumnRole::kDuration) {
        Column unfinished = unfinished_among(values);
        columns.push_back(stored(column.role, std::move(values)));
        columns.push_back(std::move(unfinished));
      } else {
        columns.push_back(stored(column.role, std::move(values)));
      }
    }
    Appender& rows = table(view.name);  // so that finish() names it either way
    if (take_records_) {
      take_records_(view.name, file, std::move(columns));
    } else {
      rows.add_columns(columns);
    }
  }
}

void Loader::add_facts(const internal::SourceData& source, uint64_t sequence,
                       const v1::Batch& batch) {
  for (const FieldDescriptor* facts : fact_tables()) {
    for (int row = 0; row < v1::Batch::GetReflection()->FieldSize(batch, facts); ++row) {
      Appender& rows = table(facts->name());
      rows.add(source.key());
      rows.add(static_cast<int64_t>(sequence) * kVersionsPerBatch + row);
      add_fields(rows, v1::Batch::GetReflection()->GetRepeatedMessage(batch, facts, row), 0,
                 source);
    }
  }
}

int64_t Loader::load(const internal::SourceData& source,
                     const std::function<void(uint64_t, v1::Batch&)>& on_batch) {
  uint64_t previous = source.sealed_sequence();
  int64_t batches = 0;
  for (int number = 0; number < source.journal_size(); ++number) {
    const internal::JournalFile& file = source.journal(number);
    RecordLogReader reader = RecordLogReader::mending(file.path(), file.bytes());
    auto following = read_batch(reader, has_spare_core_);
    while (following) {
      auto [sequence, decoded] = std::move(*following);
      following = read_batch(reader, has_spare_core_);
      ++batches;
      if (sequence <= previous) continue;
      if (sequence > previous + 1)
        add_facts(source, previous + 1, gap_notice(previous + 1, sequence - 1));
      previous = sequence;
      v1::Batch batch = decoded.get();
      add_records(source, number, batch);
      add_facts(source, sequence, batch);
      if (on_batch) on_batch(sequence, batch);
    }
    if (previous < file.last_sequence()) {
      add_facts(source, previous + 1, gap_notice(previous + 1, file.last_sequence()));
      previous = file.last_sequence();
    }
  }
  return batches;
}

std::vector<std::string> Loader::finish() {
  std::vector<std::string> filled;
  for (const auto& [name, appender] : appenders_) {
    appender->flush();
    filled.push_back(name);
  }
  appenders_.clear();
  return filled;
}

}  // namespace kernwire::engine
