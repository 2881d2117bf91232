#include "agent/delivery/spool.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/launch/withheld_env.h"
#include "common/os/error.h"
#include "common/os/ids.h"
#include "common/records/batch_codec.h"
#include "common/text/text.h"

namespace kernwire::agent {
namespace {

constexpr uint64_t kFileBytes = 4 << 20;
constexpr uint64_t kMaxMemoryBytes = 32 << 20;
constexpr const char* kLockFile = "lock";

}  // namespace

Spool::Spool(const fs::path& root, v1::SourceHeader header, uint64_t max_bytes)
    : header_(std::move(header)), max_bytes_(max_bytes) {
  if (root.empty()) return;
  // The folder is locked before it gets its real name, so that nobody takes it for a dead agent's.
  const fs::path unnamed = root / ("new-" + header_.source());
  try {
    make_directories(unnamed);
    lock_ = try_lock(unnamed / kLockFile);
    fs::rename(unnamed, root / header_.source());
    directory_ = root / header_.source();
  } catch (const std::exception&) {
    remove_quietly(unnamed);
  }
}

std::unique_ptr<Spool> Spool::adopt(const fs::path& directory) {
  if (!is_source_id(directory.filename().native())) return nullptr;
  std::unique_ptr<Spool> spool(new Spool());
  spool->lock_ = try_lock(directory / kLockFile);
  if (!spool->lock_) return nullptr;
  spool->directory_ = directory;
  for (const fs::path& path : list_directory(directory)) {
    if (path.extension() == ".kernwire") spool->index_file(path);
  }
  if (spool->header_.source().empty()) {
    spool->remove_files();
    return nullptr;
  }
  // A spool from an earlier release still has the --env values, and may yet be saved as a
  // recording.
  withhold_env(*spool->header_.mutable_run());
  if (!spool->entries_.empty()) {
    const auto last = spool->read_entry(spool->entries_.back());
    spool->has_end_ = last && decode_batch(*last).has_end();
  }
  return spool;
}

void Spool::index_file(const fs::path& path) {
  const uint64_t file = parse_integer(path.stem().native()).value_or(0);
  if (file == 0) return;
  last_sequence_ = std::max(last_sequence_, file - 1);
  try {
    RecordLogReader reader = RecordLogReader::mending(path);
    uint64_t offset = reader.position();
    for (; auto entry = reader.next(); offset = reader.position()) {
      if (entry->has_header()) header_ = entry->header();
      if (!entry->has_batch() || entry->batch().sequence() <= last_sequence_) continue;
      last_sequence_ = entry->batch().sequence();
      entries_.push_back({last_sequence_, entry->batch().zstd().size(), file, offset, nullptr});
      bytes_ += entries_.back().bytes;
    }
    files_.push_back(file);
  } catch (const Error&) {
    remove_quietly(path);  // its agent died while creating it
  }
}

fs::path Spool::file_path(uint64_t file) const {
  return directory_ / fmt::format("{:012}.kernwire", file);
}

bool Spool::write_to_disk(const v1::EncodedBatch& batch, Entry& entry) {
  if (directory_.empty()) return false;
  try {
    if (!writer_ || writer_->size() >= kFileBytes) {
      // A dead agent may have begun this file, and finished no batch in it.
      if (!files_.empty() && files_.back() == batch.sequence()) {
        remove_quietly(file_path(files_.back()));
        files_.pop_back();
      }
      writer_.emplace(file_path(batch.sequence()), header_);
      files_.push_back(batch.sequence());
    }
    entry.file = files_.back();
    entry.offset = writer_->size();
    writer_->append(batch);
    return true;
  } catch (const Error&) {
    return false;
  }
}

void Spool::record_to(const fs::path& path) {
  recording_.emplace(path, header_, 0666);
  recording_lock_ = try_lock(path);
}

bool Spool::record(const v1::EncodedBatch& batch) {
  try {
    recording_->append(batch);
    ++last_sequence_;
    return true;
  } catch (const Error& error) {
    recording_failure_ = error.what();
    return false;
  }
}

std::string Spool::finish_recording() {
  const std::lock_guard lock(mutex_);
  recording_lock_.reset();
  try {
    recording_->sync();
  } catch (const Error& error) {
    return error.what();
  }
  return recording_failure_;
}

bool Spool::append(const v1::Batch& batch, bool essential) {
  v1::EncodedBatch encoded = encode_batch(batch, 0);
  const std::lock_guard lock(mutex_);
  if (discarding_) return true;
  encoded.set_sequence(last_sequence_ + 1);
  if (recording_) return record(encoded);
  Entry entry{encoded.sequence(), encoded.zstd().size(), 0, 0, nullptr};
  if (bytes_ + entry.bytes > max_bytes_) delete_through(released_);
  if (!essential && bytes_ + entry.bytes > max_bytes_) return false;
  if (!write_to_disk(encoded, entry)) {
    delete_through(released_);
    if (!essential && memory_bytes_ + entry.bytes > kMaxMemoryBytes) return false;
    memory_bytes_ += entry.bytes;
    entry.in_memory = std::make_unique<v1::EncodedBatch>(std::move(encoded));
  }
  ++last_sequence_;
  bytes_ += entry.bytes;
  has_end_ = batch.has_end();
  entries_.push_back(std::move(entry));
  appended_.notify_all();
  return true;
}

std::optional<v1::EncodedBatch> Spool::read_entry(const Entry& entry) const {
  if (entry.in_memory) return *entry.in_memory;
  try {
    RecordLogReader reader = RecordLogReader::mending(file_path(entry.file));
    reader.seek(entry.offset);
    auto batch = reader.next_batch();
    if (batch && batch->sequence() == entry.sequence) return batch;
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the collector notes the gap
  }
  return std::nullopt;
}

std::vector<v1::EncodedBatch> Spool::read_after(uint64_t sequence, size_t max_bytes,
                                                std::chrono::milliseconds patience) {
  std::unique_lock lock(mutex_);
  appended_.wait_until(lock, std::chrono::system_clock::now() + patience,
                       [&] { return last_sequence_ > sequence; });
  std::vector<v1::EncodedBatch> batches;
  size_t bytes = 0;
  auto entry = std::ranges::upper_bound(entries_, sequence, {}, &Entry::sequence);
  while (entry != entries_.end() && bytes < max_bytes) {
    if (auto batch = read_entry(*entry)) {
      batches.push_back(std::move(*batch));
      bytes += (entry++)->bytes;
    } else {
      bytes_ -= entry->bytes;
      entry = entries_.erase(entry);
    }
  }
  return batches;
}

void Spool::release_through(uint64_t sequence, uint64_t keep_after) {
  const std::lock_guard lock(mutex_);
  released_ = sequence;
  delete_through(std::min(sequence, keep_after));
}

void Spool::number_after(uint64_t sequence) {
  const std::lock_guard lock(mutex_);
  last_sequence_ = std::max(last_sequence_, sequence);
}

void Spool::delete_through(uint64_t sequence) {
  for (; !entries_.empty() && entries_.front().sequence <= sequence; entries_.pop_front()) {
    bytes_ -= entries_.front().bytes;
    if (entries_.front().in_memory) memory_bytes_ -= entries_.front().bytes;
  }
  // The newest file stays, so that whoever adopts this spool can go on numbering.
  for (; files_.size() > 1 && files_[1] - 1 <= sequence; files_.pop_front()) {
    remove_quietly(file_path(files_.front()));
  }
}

void Spool::discard() {
  {
    const std::lock_guard lock(mutex_);
    discarding_ = true;
  }
  release_through(UINT64_MAX);
}

bool Spool::has_end() const {
  const std::lock_guard lock(mutex_);
  return has_end_;
}

bool Spool::empty() const {
  const std::lock_guard lock(mutex_);
  return entries_.empty() || entries_.back().sequence <= released_;
}

void Spool::save_as(const fs::path& path) {
  RecordLogWriter recording(path, header_);
  try {
    uint64_t sequence = 0;
    for (auto batches = read_after(0, 1); !batches.empty(); batches = read_after(sequence, 1)) {
      recording.append(batches.front());
      sequence = batches.front().sequence();
    }
    recording.sync();
  } catch (const Error&) {
    remove_quietly(path);
    throw;
  }
}

void Spool::remove_files() {
  if (!directory_.empty()) remove_quietly(directory_);
}

}  // namespace kernwire::agent
