#pragma once

#include <cstdint>

#include "kernwire/v1/batch.pb.h"

namespace kernwire {

// Both before and after compression.
constexpr uint32_t kMaxBatchBytes = 16 << 20;
constexpr int64_t kMaxBatchRecords = 1 << 20;
// Dictionary entries and facts together. Each costs far more in memory than on the wire.
constexpr int64_t kMaxBatchEntries = 1 << 19;
constexpr size_t kMaxNameBytes = 64 << 10;

// Call it in a process that handles one batch after another. By default, malloc returns each
// batch's memory to the kernel, and the next batch has to fault its pages in again.
void reuse_memory_between_batches();

v1::EncodedBatch encode_batch(const v1::Batch& batch, uint64_t sequence);

// Checks every limit, length and index, so that the result is safe to use without further checks.
// Throws Error, naming the fault.
v1::Batch decode_batch(const v1::EncodedBatch& encoded);
// The uncompressed size of a batch that decode_batch() accepts.
int64_t unpacked_bytes(const v1::EncodedBatch& encoded);
// Also false if the batch's writer gave it no checksum.
bool passes_own_checksum(const v1::EncodedBatch& encoded);

}  // namespace kernwire
