#include "agent/delivery/outbox.h"

#include "agent/diagnosis/notes.h"
#include "agent/host/run_clock.h"
#include "common/os/clock.h"

namespace kernwire::agent {
namespace {

constexpr size_t kOutputBytesPerBatch = 1 << 20;
constexpr int kFactsPerBatch = 100;  // one may hold 96 KiB of text

}  // namespace

void Outbox::add_output(bool is_stderr, std::string data) {
  output_bytes_ += data.size();
  v1::Output& output = *output_.Add();
  output.set_is_stderr(is_stderr);
  output.set_data(std::move(data));
  ship_if_full();
}

void Outbox::add_note(const v1::Note& note) {
  v1::Note& known = notes_[{note.process(), note.code()}];
  if (known.message() == note.message()) return;
  known = note;
  *facts_.add_notes() = note;
}

void Outbox::count_loss(int64_t process, const std::string& cause, int64_t records) {
  if (records > 0) losses_[{process, cause}].records += records;
}

void Outbox::add_loss_facts() {
  std::map<std::string, int64_t> by_cause;
  for (auto& [key, count] : losses_) {
    by_cause[key.second] += count.records;
    if (count.shipped == count.records) continue;
    count.shipped = count.records;
    v1::Loss& loss = *facts_.add_losses();
    if (key.first != 0) loss.set_process(key.first);
    loss.set_cause(key.second);
    loss.set_records(count.records);
  }
  if (!by_cause.empty()) add_note(dropped_records_note(by_cause));
}

void Outbox::ship_if_full() {
  const int facts = facts_.processes_size() + facts_.devices_size() + facts_.windows_size() +
                    facts_.labels_size() + facts_.notes_size() + facts_.open_work_size();
  if (records_.full() || output_bytes_ >= kOutputBytesPerBatch || facts >= kFactsPerBatch) ship();
}

void Outbox::ship() {
  add_loss_facts();
  const int64_t droppable = records_.records() + output_.size();
  v1::Batch batch = records_.take();
  // These are facts too: each is sent only once, and later records refer to it.
  facts_.mutable_symbols()->Swap(batch.mutable_symbols());
  facts_.mutable_stacks()->Swap(batch.mutable_stacks());
  if (droppable == 0 && facts_.ByteSizeLong() == 0) return;
  v1::ClockSample& clocks = *facts_.add_clock_samples() = collector_clock_;
  clocks.set_realtime_ns(run_time_ns());
  clocks.set_monotonic_ns(monotonic_ns());

  batch.mutable_output()->Swap(&output_);
  output_bytes_ = 0;
  batch.MergeFrom(facts_);
  if (!spool_.append(batch, droppable == 0)) {
    count_loss(0, "spool_full", droppable);
    add_loss_facts();
    spool_.append(facts_, true);
  }
  facts_.Clear();
}

void Outbox::ship_end(const v1::SourceEnd& end) {
  *facts_.mutable_end() = end;
  ship();
}

std::vector<v1::Note> Outbox::notes() const {
  std::vector<v1::Note> all;
  all.reserve(notes_.size());
  for (const auto& [key, note] : notes_) all.push_back(note);
  return all;
}

}  // namespace kernwire::agent
