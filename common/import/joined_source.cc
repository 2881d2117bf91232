#include "common/import/joined_source.h"

#include <fmt/format.h>

#include <map>
#include <numeric>

#include "common/os/clock.h"
#include "common/records/batch_codec.h"
#include "common/records/batch_columns.h"
#include "common/text/text.h"

namespace kernwire::readers {
namespace {

constexpr int64_t kLongestPause = int64_t{365} * 24 * 3600 * kSecond;

using Identity = std::pair<int64_t, int64_t>;  // pid and rank

Identity identity_of(const v1::Process& process) {
  return {process.pid(), process.has_rank() ? process.rank() : kNull};
}

// What to add to `later` so that none of its ids is among `taken`, which then grows by them.
int64_t make_room(IdRange& taken, IdRange later) {
  if (later.highest == kNull) return 0;
  const bool can_move = taken.highest < kLatestTime && later.highest < kLatestTime;
  const int64_t offset =
      later.lowest <= taken.highest && can_move ? taken.highest + 1 - later.lowest : 0;
  taken.add(later.highest + offset);
  return offset;
}

void add_to_column(const ColumnView& column, int64_t offset) {
  // The view is const, but the batch that it points into is ours to change.
  auto& cells = const_cast<google::protobuf::RepeatedField<int64_t>&>(*column.values);
  const std::vector<int64_t> values = expand_column(column, cells.size());
  int64_t previous = 0;
  for (int row = 0; row < cells.size(); ++row) {
    const bool is_id = values[row] != kNull && values[row] < kLatestTime;
    const int64_t value = is_id ? values[row] + offset : values[row];
    cells[row] = column.role == ColumnRole::kDelta ? value - std::exchange(previous, value) : value;
  }
}

void renumber_processes(v1::Batch& batch, const std::vector<int64_t>& ordinals) {
  const auto renumber = [&ordinals](auto* rows) {
    for (auto& row : *rows) {
      if (row.process() > 0) row.set_process(ordinals.at(row.process() - 1));
    }
  };
  renumber(batch.mutable_lanes());
  renumber(batch.mutable_threads());
  renumber(batch.mutable_processes());
  renumber(batch.mutable_windows());
  renumber(batch.mutable_labels());
  renumber(batch.mutable_losses());
  renumber(batch.mutable_notes());
  renumber(batch.mutable_symbols());
  renumber(batch.mutable_stacks());
}

// Each file numbers its frames and its stacks from 0.
void renumber_stacks(v1::Batch& batch, int64_t frame_offset, int64_t stack_offset) {
  for (v1::Symbol& symbol : *batch.mutable_symbols())
    symbol.set_frame(symbol.frame() + frame_offset);
  for (v1::Stack& stack : *batch.mutable_stacks()) {
    stack.set_stack(stack.stack() + stack_offset);
    if (stack.has_forward_stack()) stack.set_forward_stack(stack.forward_stack() + stack_offset);
    std::vector<int64_t> frames;
    for (const std::string& frame : split(stack.frames(), ','))
      frames.push_back(parse_integer(frame).value_or(0) + frame_offset);
    stack.set_frames(fmt::to_string(fmt::join(frames, ",")));
  }
}

}  // namespace

std::vector<JoinedSource> JoinedSource::join(std::vector<StagedSource> files) {
  std::vector<size_t> by_time(files.size());
  std::iota(by_time.begin(), by_time.end(), 0);
  std::ranges::stable_sort(by_time, {}, [&files](size_t i) { return files[i].first_ns; });
  std::map<size_t, JoinedSource> by_first_file;
  std::map<std::pair<std::string, Identity>, JoinedSource*> by_host_and_process;
  for (const size_t i : by_time) {
    StagedSource& file = files[i];
    JoinedSource* source = nullptr;
    for (const v1::Process& process : file.processes) {
      const auto known = by_host_and_process.find({file.header.host(), identity_of(process)});
      if (known != by_host_and_process.end() && known->second->is_continued_by(file))
        source = known->second;
    }
    if (source == nullptr) source = &by_first_file[i];
    for (const v1::Process& process : file.processes) {
      if (process.has_pid())
        by_host_and_process[{file.header.host(), identity_of(process)}] = source;
    }
    source->append(std::move(file));
  }
  std::vector<JoinedSource> sources;
  sources.reserve(by_first_file.size());
  for (auto& [first_file, source] : by_first_file) sources.push_back(std::move(source));
  std::ranges::stable_sort(sources, {}, &JoinedSource::lowest_rank);
  return sources;
}

// Files that cover the same time are copies, or come from containers that gave out the same pid.
// But the GPU may still be at one window's work when the next begins.
bool JoinedSource::is_continued_by(const StagedSource& file) const {
  const StagedSource& last = windows_.back().file;
  if (!file.has_times || !last.has_times) return false;
  const int64_t shorter = std::min(last.last_ns - last.first_ns, file.last_ns - file.first_ns);
  const int64_t pause = file.first_ns - last.last_ns;
  return file.header.imported().format() == last.header.imported().format() &&
         file.first_ns > last.first_ns && pause >= -shorter / 4 && pause < kLongestPause;
}

void JoinedSource::append(StagedSource file) {
  Window window{.earlier_batches = batches_,
                .start_ns = windows_.empty()
                                ? file.first_ns
                                : std::max(file.first_ns, windows_.back().file.last_ns),
                .correlation_offset = make_room(correlations_, file.correlations),
                .launch_offset = make_room(measured_launches_, file.measured_launches),
                .frame_offset = make_room(frames_, file.frames),
                .stack_offset = make_room(stacks_, file.stacks)};
  std::map<Identity, int64_t> known;
  for (size_t i = 0; i < processes_.size(); ++i) {
    if (processes_[i].has_pid()) known[identity_of(processes_[i])] = static_cast<int64_t>(i) + 1;
  }
  for (const v1::Process& process : file.processes) {
    const auto same = known.find(identity_of(process));
    if (same == known.end()) processes_.push_back(process);
    window.ordinals.push_back(same == known.end() ? std::ssize(processes_) : same->second);
  }
  batches_ += file.pieces.size();
  window.file = std::move(file);
  windows_.push_back(std::move(window));
}

std::optional<int64_t> JoinedSource::lowest_rank() const {
  std::optional<int64_t> lowest;
  for (const v1::Process& process : processes_) {
    if (process.has_rank()) lowest = std::min(process.rank(), lowest.value_or(process.rank()));
  }
  return lowest;
}

std::vector<v1::Note> JoinedSource::notes() const {
  std::vector<v1::Note> notes = added_notes_;
  for (const Window& window : windows_)
    notes.insert(notes.end(), window.file.notes.begin(), window.file.notes.end());
  return notes;
}

uint64_t JoinedSource::staged_bytes() const {
  uint64_t bytes = 0;
  for (const Window& window : windows_) {
    for (const StagedSource::Piece& piece : window.file.pieces) bytes += piece.place.size;
  }
  return bytes;
}

v1::EncodedBatch JoinedSource::batch(uint64_t sequence) const {
  const Window& window =
      *std::prev(std::ranges::lower_bound(windows_, sequence, {}, &Window::earlier_batches));
  const bool is_last = sequence == batches_;
  if (windows_.size() == 1 && !is_last) return window.file.batch(sequence);

  v1::Batch batch = window.file.decoded_batch(sequence - window.earlier_batches);
  renumber_processes(batch, window.ordinals);
  renumber_stacks(batch, window.frame_offset, window.stack_offset);
  for (const TableView& table : record_tables(batch)) {
    for (const ColumnView& column : table.columns) {
      if (column.name.ends_with("correlation")) add_to_column(column, window.correlation_offset);
      if (column.name == "launch") add_to_column(column, window.launch_offset);
      if (column.name == "stack") add_to_column(column, window.stack_offset);
    }
  }
  for (v1::Window& recorded : *batch.mutable_windows()) recorded.set_start_ns(window.start_ns);
  if (is_last) {
    batch.mutable_notes()->Add(added_notes_.begin(), added_notes_.end());
  } else {
    batch.clear_end();
  }
  return encode_batch(batch, sequence);
}

}  // namespace kernwire::readers
