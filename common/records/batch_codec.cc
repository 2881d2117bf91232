#include "common/records/batch_codec.h"

#include <fmt/format.h>
#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/wire_format_lite.h>
#include <malloc.h>
#include <zstd.h>

#include <limits>

#include "common/os/error.h"
#include "common/records/batch_columns.h"
#include "common/records/unknown_fields.h"
#include "common/values/units.h"

namespace kernwire {
namespace {

[[noreturn]] void refuse(const std::string& fault) {
  throw Error(ErrorCode::kInvalid, fault);
}

std::string decompress(const std::string& frame) {
  const auto size = ZSTD_getFrameContentSize(frame.data(), frame.size());
  if (size == ZSTD_CONTENTSIZE_ERROR || size == ZSTD_CONTENTSIZE_UNKNOWN) {
    refuse("it is not a zstd frame that states its size");
  }
  if (size > kMaxBatchBytes || frame.size() > kMaxBatchBytes) {
    refuse(fmt::format("it is larger than the limit of {}", format_size(kMaxBatchBytes)));
  }
  std::string bytes(size, '\0');
  const size_t got = ZSTD_decompress(bytes.data(), size, frame.data(), frame.size());
  if (ZSTD_isError(got) != 0) refuse(fmt::format("zstd says: {}", ZSTD_getErrorName(got)));
  return bytes;
}

// Runs before parsing, which would allocate for each entry.
void check_entry_count(const std::string& bytes) {
  google::protobuf::io::CodedInputStream input(reinterpret_cast<const uint8_t*>(bytes.data()),
                                               static_cast<int>(bytes.size()));
  int64_t entries = 0;
  for (uint32_t tag = input.ReadTag(); tag != 0; tag = input.ReadTag()) {
    if (!google::protobuf::internal::WireFormatLite::SkipField(&input, tag)) return;
    if (++entries > kMaxBatchEntries) {
      refuse(fmt::format("it has more than {} entries", format_count(kMaxBatchEntries)));
    }
  }
}

struct Bounds {
  int64_t lowest;
  int64_t highest;
};

Bounds bounds_of(ColumnRole role, const v1::Batch& batch) {
  switch (role) {
    case ColumnRole::kTime:
      return {kNull, kLatestTime - 1};
    case ColumnRole::kDuration:
      return {kUnfinished, kLatestTime - 1};
    case ColumnRole::kReal:
      return {std::numeric_limits<int64_t>::min(), std::numeric_limits<int64_t>::max()};
    case ColumnRole::kName:
      return {kNull, batch.names_size() - 1};
    case ColumnRole::kShape:
      return {0, batch.shapes_size() - 1};
    case ColumnRole::kLane:
      return {0, batch.lanes_size() - 1};
    case ColumnRole::kThread:
      return {0, batch.threads_size() - 1};
    default:
      return {kNull, std::numeric_limits<int64_t>::max()};
  }
}

[[noreturn]] void refuse_value(const TableView& table, const ColumnView& column, int64_t value) {
  refuse(fmt::format("{}.{} holds {}, which is out of range", table.name, column.name, value));
}

void check_table(const TableView& table, const v1::Batch& batch) {
  for (const ColumnView& column : table.columns) {
    if (!column.values->empty() && column.values->size() != table.rows()) {
      refuse(fmt::format("{}.{} has {} values for {} rows", table.name, column.name,
                         column.values->size(), table.rows()));
    }
    const Bounds bounds = bounds_of(column.role, batch);
    const auto check = [&](int64_t value) {
      if (value < bounds.lowest || value > bounds.highest) refuse_value(table, column, value);
    };
    if (column.values->empty() && table.rows() > 0) check(kNull);
    const bool has_deltas = column.role == ColumnRole::kTime || column.role == ColumnRole::kDelta;
    uint64_t sum = 0;  // unsigned, since a hostile batch may overflow it
    for (const int64_t value : *column.values)
      check(has_deltas ? static_cast<int64_t>(sum += value) : value);
  }
}

void check_process(int64_t process) {
  if (process < 1 || process >= kProcessesPerSource) {
    refuse(fmt::format("process {} is out of range", process));
  }
}

void check_time(int64_t time) {
  if (time < 0 || time >= kLatestTime) refuse(fmt::format("the time {} is out of range", time));
}

void check_dictionaries(const v1::Batch& batch) {
  for (const std::string& name : batch.names()) {
    if (name.size() > kMaxNameBytes) {
      refuse(fmt::format("a name is longer than {}", format_size(kMaxNameBytes)));
    }
  }
  for (const v1::KernelShape& shape : batch.shapes()) {
    if (shape.name() >= static_cast<uint32_t>(batch.names_size())) {
      refuse("a kernel shape points past the names");
    }
  }
  for (const v1::KernelSpelling& spelling : batch.spellings()) {
    for (const uint32_t name :
         {spelling.name(), spelling.demangled_name(), spelling.short_name()}) {
      if (name >= static_cast<uint32_t>(batch.names_size())) {
        refuse("a kernel's spelling points past the names");
      }
    }
  }
  for (const v1::Lane& lane : batch.lanes()) check_process(lane.process());
  for (const v1::Thread& thread : batch.threads()) check_process(thread.process());
}

void check_facts(const v1::Batch& batch) {
  for (const auto* table : fact_tables()) {
    for (int row = 0; row < v1::Batch::GetReflection()->FieldSize(batch, table); ++row) {
      const auto& fact = v1::Batch::GetReflection()->GetRepeatedMessage(batch, table, row);
      const auto* reflection = fact.GetReflection();
      for (const char* name : {"process", "start_ns", "end_ns"}) {
        const auto* field = fact.GetDescriptor()->FindFieldByName(name);
        if (field == nullptr || (field->has_presence() && !reflection->HasField(fact, field))) {
          continue;
        }
        (field->name() == "process" ? check_process
                                    : check_time)(reflection->GetInt64(fact, field));
      }
    }
  }
  check_time(batch.end().time_ns());
}

}  // namespace

void reuse_memory_between_batches() {
  mallopt(M_MMAP_THRESHOLD, 4 << 20);
  mallopt(M_TRIM_THRESHOLD, 16 << 20);
}

v1::EncodedBatch encode_batch(const v1::Batch& batch, uint64_t sequence) {
  const std::string bytes = batch.SerializeAsString();
  v1::EncodedBatch encoded;
  encoded.set_sequence(sequence);
  encoded.set_has_output(batch.output_size() > 0);
  std::string& frame = *encoded.mutable_zstd();
  frame.resize(ZSTD_compressBound(bytes.size()));
  const std::unique_ptr<ZSTD_CCtx, size_t (*)(ZSTD_CCtx*)> zstd(ZSTD_createCCtx(), ZSTD_freeCCtx);
  if (!zstd) throw std::bad_alloc();
  ZSTD_CCtx_setParameter(zstd.get(), ZSTD_c_compressionLevel, 1);
  ZSTD_CCtx_setParameter(zstd.get(), ZSTD_c_checksumFlag, 1);
  const size_t size =
      ZSTD_compress2(zstd.get(), frame.data(), frame.size(), bytes.data(), bytes.size());
  if (ZSTD_isError(size) != 0) throw Error(ErrorCode::kInternal, ZSTD_getErrorName(size));
  frame.resize(size);
  return encoded;
}

int64_t unpacked_bytes(const v1::EncodedBatch& encoded) {
  return static_cast<int64_t>(
      ZSTD_getFrameContentSize(encoded.zstd().data(), encoded.zstd().size()));
}

bool passes_own_checksum(const v1::EncodedBatch& encoded) {
  constexpr size_t kDescriptorByte = 4;  // RFC 8878, 3.1.1.1.1
  constexpr int kHasChecksum = 1 << 2;
  try {
    decompress(encoded.zstd());
    return (encoded.zstd().at(kDescriptorByte) & kHasChecksum) != 0;
  } catch (const Error&) {
    return false;
  }
}

v1::Batch decode_batch(const v1::EncodedBatch& encoded) {
  try {
    if (encoded.sequence() == 0 || encoded.sequence() >= uint64_t{1} << 40) {
      refuse("its sequence number is out of range");
    }
    const std::string bytes = decompress(encoded.zstd());
    check_entry_count(bytes);
    v1::Batch batch;
    if (!batch.ParseFromString(bytes)) refuse("it is not a kernwire.v1.Batch message");
    if (count_records(batch) > kMaxBatchRecords) {
      refuse(fmt::format("it has more than {} records", format_count(kMaxBatchRecords)));
    }
    // Checked before the rest, since a new field may change what the other fields must hold.
    refuse_unknown_fields(batch, fmt::format("batch {}", encoded.sequence()));
    check_dictionaries(batch);
    for (const TableView& table : record_tables(batch)) check_table(table, batch);
    check_facts(batch);
    return batch;
  } catch (const UnknownFieldError&) {
    throw;
  } catch (const Error& error) {
    refuse(fmt::format("batch {} was refused: {}.", encoded.sequence(), error.what()));
  }
}

}  // namespace kernwire
