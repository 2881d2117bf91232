#include "server/store/journal.h"

#include <fmt/format.h>

#include <semaphore>
#include <thread>

#include "common/os/clock.h"
#include "common/os/error.h"
#include "common/os/log.h"
#include "common/records/batch_codec.h"
#include "common/records/batch_columns.h"

namespace kernwire::server {
namespace {

// These bound what a query must decode, and the memory that sealing takes.
constexpr int64_t kSealRecords = 1'000'000;
constexpr uint64_t kSealBytes = 16 << 20;
// Up to this size, the summary that a user is waiting for reads a journal as quickly as a segment.
// So sealing waits, and leaves the cores to the summary.
constexpr int64_t kMostRecordsOfShortRun = 100'000;
constexpr int64_t kSealDelayAfterShortRun = kSecond;
constexpr size_t kMostClockReadings = 1024;
constexpr int64_t kLargestClockOffset = int64_t{1} << 60;

// A batch may unpack to a hundred megabytes. So only a few unpack at once, however many uploads
// there are.
std::shared_ptr<void> turn_to_unpack() {
  static std::counting_semaphore<> turns(std::clamp(std::thread::hardware_concurrency(), 2U, 16U));
  turns.acquire();
  return {nullptr, [](void*) { turns.release(); }};
}

bool is_time(int64_t time) {
  return time > 0 && time < kLatestTime;
}

// If the disk lost the last batches, the journal must take them again from whoever has them.
std::optional<v1::SourceEnd> sealed_end(const SourceRecord& source) {
  return source.sealed_sequence >= source.end_sequence ? source.end : std::nullopt;
}

bool is_full(const Journal::File& file) {
  return file.records >= kSealRecords || file.bytes >= kSealBytes;
}

}  // namespace

void Journal::Contents::count(const v1::EncodedBatch& encoded, const v1::Batch& batch) {
  File& file = files.back();
  file.last_sequence = received = encoded.sequence();
  ++file.batches;
  // Names and output take room too, however well they compress.
  constexpr int64_t kBytesLikeOneRecord = 64;
  file.records += std::max(count_records(batch), unpacked_bytes(encoded) / kBytesLikeOneRecord);
  file.kernels += batch.kernels().gpu().start_delta_size();
  for (const v1::ClockSample& sample : batch.clock_samples()) {
    if (is_time(sample.realtime_ns())) file.until = std::max(file.until, sample.realtime_ns());
  }
  if (!batch.has_end()) return;
  end = batch.end();
  ended_at = monotonic_ns();
}

void Journal::take(const v1::EncodedBatch& encoded, Contents& contents) {
  const v1::Batch batch = decode_batch(encoded);
  contents.count(encoded, batch);
  for (const v1::ClockSample& sample : batch.clock_samples()) note_clock(sample);
}

void Journal::note_clock(const v1::ClockSample& sample) {
  ClockKnot reading{sample.has_measured_at_ns() ? sample.measured_at_ns() : sample.realtime_ns(),
                    sample.collector_offset_ns(), sample.collector_error_ns()};
  if (!source_.header->run().has_job() || !sample.has_collector_error_ns() ||
      !is_time(reading.time) || reading.error < 0 || reading.error > kLargestClockOffset ||
      reading.correction < -kLargestClockOffset || reading.correction > kLargestClockOffset) {
    return;
  }
  const std::lock_guard lock(contents_mutex_);
  if (std::ranges::any_of(clock_readings_, [&](const ClockKnot& known) {
        return known.time == reading.time ||
               (!sample.has_measured_at_ns() && known.correction == reading.correction);
      })) {
    return;
  }
  if (clock_readings_.size() == kMostClockReadings) {
    std::erase_if(clock_readings_, [odd = true](const ClockKnot&) mutable { return odd = !odd; });
  }
  clock_readings_.push_back(reading);
}

ClockEvidence Journal::clock_evidence() const {
  const std::lock_guard lock(contents_mutex_);
  return {clock_readings_, contents_.files.empty() ? 0 : contents_.files.back().until};
}

Journal::Journal(fs::path directory, SourceRecord source)
    : directory_(std::move(directory)), source_(std::move(source)) {
  contents_.received = contents_.sealed = source_.sealed_sequence;
  for (const fs::path& path : list_directory(directory_)) {
    if (path.extension() == ".kernwire") recover_file(path);
  }
  if (contents_.files.empty()) contents_.end = sealed_end(source_);
}

void Journal::recover_file(const fs::path& path) {
  contents_.files.push_back({.path = path, .opened_at = monotonic_ns()});
  bool damaged = false;
  try {
    RecordLogReader reader = RecordLogReader::mending(path);
    while (const auto batch = reader.next_batch()) {
      if (batch->sequence() <= contents_.received) continue;
      take(*batch, contents_);
      contents_.files.back().bytes = reader.position();
    }
    if (reader.damaged_bytes() > 0) {
      log_line(fmt::format("{} has {} damaged bytes", path.native(), reader.damaged_bytes()));
    }
    // What the last collector wrote and did not sync is about to be acknowledged.
    sync_path(path);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kInvalid) throw;
    log_line(error.what());
    damaged = true;
  }
  if (contents_.files.back().last_sequence > 0) return;
  contents_.files.pop_back();
  std::error_code ignored;
  if (damaged && fs::file_size(path, ignored) > 0)
    fs::rename(path, path.string() + ".damaged", ignored);
  remove_quietly(path);
}

void Journal::write(const v1::EncodedBatch& batch, Contents& next) {
  if (next.end) {
    throw Error(ErrorCode::kInvalid,
                fmt::format("batch {} was refused: its source has ended.", batch.sequence()));
  }
  if (writer_ && is_full(next.files.back())) writer_->sync();
  if (!writer_ || is_full(next.files.back())) {
    const fs::path path = directory_ / fmt::format("{:013}.kernwire", batch.sequence());
    make_directories(directory_);
    writer_.emplace(path, *source_.header);
    next.files.push_back({.path = path, .opened_at = monotonic_ns()});
  }
  {
    const auto turn = turn_to_unpack();
    take(batch, next);
  }
  writer_->append(batch);
  next.files.back().bytes = writer_->size();
}

void Journal::append(const google::protobuf::RepeatedPtrField<v1::EncodedBatch>& batches) {
  const std::lock_guard writing(write_mutex_);
  require_open();
  // Only holders of the write mutex change it.
  Contents next = contents_;
  try {
    for (const v1::EncodedBatch& batch : batches) {
      if (batch.sequence() > next.received || batch.sequence() == 0) write(batch, next);
    }
    if (next.received == contents_.received) return;
    writer_->sync();
  } catch (const Error&) {
    // After a failed sync nothing written since the last one can be trusted, so all of it goes.
    writer_.reset();
    for (size_t i = contents_.files.size(); i < next.files.size(); ++i) {
      remove_quietly(next.files[i].path);
    }
    std::error_code ignored;
    if (!contents_.files.empty()) {
      fs::resize_file(contents_.files.back().path, contents_.files.back().bytes, ignored);
    }
    throw;
  }
  const std::lock_guard lock(contents_mutex_);
  contents_ = std::move(next);
}

void Journal::close(const Error& reason) {
  const std::scoped_lock lock(write_mutex_, contents_mutex_);
  closed_ = reason;
  writer_.reset();
}

void Journal::require_open() const {
  const std::lock_guard lock(contents_mutex_);
  if (closed_) throw Error(*closed_);
}

void Journal::set_trouble(std::string trouble) {
  const std::lock_guard lock(contents_mutex_);
  trouble_ = std::move(trouble);
}

std::string Journal::trouble() const {
  const std::lock_guard lock(contents_mutex_);
  return trouble_;
}

void Journal::catch_up(const SourceRecord& source) {
  const std::scoped_lock lock(write_mutex_, contents_mutex_);
  contents_.sealed = std::max(contents_.sealed, source.sealed_sequence);
  contents_.received = std::max(contents_.received, contents_.sealed);
  if (!sealed_end(source)) return;
  contents_.end = source.end;
  // Nothing comes after an end, so every batch here is either sealed already or not needed.
  contents_.sealed = contents_.received;
}

uint64_t Journal::received() const {
  const std::lock_guard lock(contents_mutex_);
  return contents_.received;
}

uint64_t Journal::sealed() const {
  const std::lock_guard lock(contents_mutex_);
  return contents_.sealed;
}

std::optional<v1::SourceEnd> Journal::end() const {
  const std::lock_guard lock(contents_mutex_);
  return contents_.end;
}

std::vector<Journal::File> Journal::files() const {
  const std::lock_guard lock(contents_mutex_);
  return contents_.files;
}

std::optional<Journal::File> Journal::file_to_seal(bool without_delay, int64_t oldest_ns) {
  const std::lock_guard writing(write_mutex_);
  if (contents_.files.empty()) return std::nullopt;
  const File& oldest = contents_.files.front();
  if (contents_.files.size() > 1) return oldest;
  const int64_t now = monotonic_ns();
  const bool is_short = contents_.sealed == 0 && oldest.records <= kMostRecordsOfShortRun;
  const bool complete = contents_.end && (without_delay || !is_short ||
                                          now - contents_.ended_at >= kSealDelayAfterShortRun);
  const bool due = contents_.sealed < due_through_ || now - oldest.opened_at >= oldest_ns;
  if (!complete && !due && !is_full(oldest)) return std::nullopt;
  writer_.reset();
  return oldest;
}

void Journal::forget_oldest_file() {
  const std::scoped_lock lock(write_mutex_, contents_mutex_);
  contents_.sealed = std::max(contents_.sealed, contents_.files.front().last_sequence);
  // The sealed track covers them all.
  clock_readings_.clear();
  contents_.files.erase(contents_.files.begin());
}

}  // namespace kernwire::server
