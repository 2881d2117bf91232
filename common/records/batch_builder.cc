#include "common/records/batch_builder.h"

#include <fmt/format.h>

#include <bit>
#include <utility>

#include "common/records/batch_codec.h"
#include "common/text/text.h"

namespace kernwire {
namespace {

constexpr int64_t kRecordsPerBatch = 50'000;
constexpr size_t kTextBytesPerBatch = 2 << 20;

int64_t delta(int64_t& previous, int64_t value) {
  // Unsigned, since ids from a file can be far enough apart to overflow.
  return static_cast<int64_t>(static_cast<uint64_t>(value) - std::exchange(previous, value));
}

template <typename Message>
void set_known(Message& message, void (Message::*set)(int64_t), int64_t value) {
  if (value != kNull) (message.*set)(value);
}

}  // namespace

template <typename Key>
size_t BatchBuilder::Dictionary<Key>::Bytewise::operator()(const Key& key) const {
  static_assert(std::has_unique_object_representations_v<Key>);
  return std::hash<std::string_view>()({reinterpret_cast<const char*>(&key), sizeof key});
}

template <typename Key>
std::pair<int64_t, bool> BatchBuilder::Dictionary<Key>::index_of(const Key& key) {
  if (last_index_ != kNull && Bytewise()(key, last_key_)) return {last_index_, false};
  const auto [entry, added] = indexes_.try_emplace(key, static_cast<int64_t>(indexes_.size()));
  last_key_ = key;
  last_index_ = entry->second;
  return {last_index_, added};
}

int64_t BatchBuilder::index_of(const Name* name) {
  if (name == nullptr) return kNull;
  if (name->batch_ == batch_number_) return name->index_;
  const std::string_view text = std::string_view(name->text_).substr(0, kMaxNameBytes);
  auto entry = current_.names.find(text);
  if (entry == current_.names.end()) {
    std::string& stored = *current_.batch.add_names() = text;
    entry = current_.names.emplace(stored, current_.batch.names_size() - 1).first;
    current_.text_bytes += text.size();
  }
  name->batch_ = batch_number_;
  return name->index_ = entry->second;
}

int64_t BatchBuilder::index_of(const Name& name, const LaunchShape& shape) {
  const int64_t name_index = index_of(&name);
  const auto [index, added] = current_.shapes.index_of({name_index, shape});
  if (!added) return index;
  using Shape = v1::KernelShape;
  Shape& stored = *current_.batch.add_shapes();
  stored.set_name(name_index);
  set_known(stored, &Shape::set_grid_x, shape.grid[0]);
  set_known(stored, &Shape::set_grid_y, shape.grid[1]);
  set_known(stored, &Shape::set_grid_z, shape.grid[2]);
  set_known(stored, &Shape::set_block_x, shape.block[0]);
  set_known(stored, &Shape::set_block_y, shape.block[1]);
  set_known(stored, &Shape::set_block_z, shape.block[2]);
  set_known(stored, &Shape::set_registers, shape.registers);
  set_known(stored, &Shape::set_static_shared_bytes, shape.static_shared_bytes);
  set_known(stored, &Shape::set_dynamic_shared_bytes, shape.dynamic_shared_bytes);
  set_known(stored, &Shape::set_configured_shared_bytes, shape.configured_shared_bytes);
  set_known(stored, &Shape::set_local_bytes_per_thread, shape.local_bytes_per_thread);
  set_known(stored, &Shape::set_shared_bytes, shape.shared_bytes);
  set_known(stored, &Shape::set_occupancy_ppm, shape.occupancy_ppm);
  set_known(stored, &Shape::set_estimated_occupancy_ppm, shape.estimated_occupancy_ppm);
  return index;
}

int64_t BatchBuilder::index_of(const LaneKey& lane) {
  const auto [index, added] = current_.lanes.index_of(lane);
  if (!added) return index;
  v1::Lane& stored = *current_.batch.add_lanes();
  stored.set_process(lane.process);
  set_known(stored, &v1::Lane::set_device, lane.device);
  set_known(stored, &v1::Lane::set_context, lane.context);
  set_known(stored, &v1::Lane::set_stream, lane.stream);
  return index;
}

int64_t BatchBuilder::index_of(ThreadKey thread) {
  const auto [index, added] = current_.threads.index_of(thread);
  if (!added) return index;
  v1::Thread& stored = *current_.batch.add_threads();
  stored.set_process(thread.process);
  set_known(stored, &v1::Thread::set_thread, thread.thread);
  return index;
}

void BatchBuilder::add_gpu_columns(v1::GpuColumns& columns, Previous& previous,
                                   const GpuWork& work) {
  ++records_;
  columns.add_start_delta(delta(previous.time, work.span.start));
  columns.add_duration(work.span.duration);
  columns.add_lane(index_of(work.lane));
  columns.add_correlation_delta(delta(previous.correlation, work.correlation));
  columns.add_graph(work.graph);
  columns.add_graph_node(work.graph_node);
}

void BatchBuilder::add_kernel(const GpuWork& work, const Name& name, const LaunchShape& shape) {
  v1::Kernels& table = *current_.batch.mutable_kernels();
  add_gpu_columns(*table.mutable_gpu(), current_.kernel, work);
  table.add_shape(index_of(name, shape));
}

void BatchBuilder::spell_kernel(const Name& name, const Name& demangled_name,
                                const Name& short_name) {
  if (!current_.spellings.index_of(index_of(&name)).second) return;
  v1::KernelSpelling& spelling = *current_.batch.add_spellings();
  spelling.set_name(index_of(&name));
  spelling.set_demangled_name(index_of(&demangled_name));
  spelling.set_short_name(index_of(&short_name));
}

void BatchBuilder::add_memcpy(const GpuWork& work, const Copy& copy) {
  v1::Memcpys& table = *current_.batch.mutable_memcpys();
  add_gpu_columns(*table.mutable_gpu(), current_.memcpy, work);
  table.add_direction(index_of(copy.direction));
  table.add_bytes(copy.bytes);
  table.add_source_kind(index_of(copy.source_kind));
  table.add_destination_kind(index_of(copy.destination_kind));
}

void BatchBuilder::add_memset(const GpuWork& work, int64_t bytes, const Name* memory_kind) {
  v1::Memsets& table = *current_.batch.mutable_memsets();
  add_gpu_columns(*table.mutable_gpu(), current_.memset, work);
  table.add_bytes(bytes);
  table.add_memory_kind(index_of(memory_kind));
}

void BatchBuilder::add_sync(const GpuWork& work, const Name* kind, int64_t event,
                            WaitedEvent waited) {
  v1::Syncs& table = *current_.batch.mutable_syncs();
  add_gpu_columns(*table.mutable_gpu(), current_.sync, work);
  table.add_kind(index_of(kind));
  table.add_event(event);
  table.add_waited_stream(waited.stream);
  table.add_waited_correlation(waited.correlation);
}

void BatchBuilder::add_api_call(Span span, ThreadKey thread, const Name* name, int64_t correlation,
                                int64_t result, int64_t stack) {
  ++records_;
  v1::ApiCalls& table = *current_.batch.mutable_api_calls();
  table.add_start_delta(delta(current_.api_call.time, span.start));
  table.add_duration(span.duration);
  table.add_thread(index_of(thread));
  table.add_name(index_of(name));
  table.add_correlation_delta(delta(current_.api_call.correlation, correlation));
  table.add_result(result);
  // The column stays empty until a call has a stack.
  if (stack == kNull && table.stack().empty()) return;
  table.mutable_stack()->Resize(table.result_size() - 1, kNull);
  table.add_stack(stack);
}

void BatchBuilder::add_range(Span span, ThreadKey thread, const Name* name, const Name* domain,
                             const Name* kind, int64_t depth) {
  ++records_;
  v1::Ranges& table = *current_.batch.mutable_ranges();
  table.add_start_delta(delta(current_.range.time, span.start));
  table.add_duration(span.duration);
  table.add_thread(index_of(thread));
  table.add_name(index_of(name));
  table.add_domain(index_of(domain));
  table.add_kind(index_of(kind));
  table.add_depth(depth);
}

void BatchBuilder::add_mark(int64_t time, ThreadKey thread, const Name* name, const Name* domain) {
  ++records_;
  v1::Marks& table = *current_.batch.mutable_marks();
  table.add_time_delta(delta(current_.mark.time, time));
  table.add_thread(index_of(thread));
  table.add_name(index_of(name));
  table.add_domain(index_of(domain));
}

void BatchBuilder::add_allocation(int64_t time, const LaneKey& lane, const Allocation& allocation) {
  ++records_;
  v1::Allocations& table = *current_.batch.mutable_allocations();
  table.add_time_delta(delta(current_.allocation.time, time));
  table.add_lane(index_of(lane));
  table.add_operation(index_of(allocation.operation));
  table.add_address(allocation.address);
  table.add_bytes(allocation.bytes);
  table.add_memory_kind(index_of(allocation.memory_kind));
  table.add_correlation_delta(delta(current_.allocation.correlation, allocation.correlation));
}

void BatchBuilder::add_collective(const GpuWork& work, const Collective& collective) {
  v1::Collectives& table = *current_.batch.mutable_collectives();
  add_gpu_columns(*table.mutable_gpu(), current_.collective, work);
  table.add_operation(index_of(collective.operation));
  table.add_bytes(collective.bytes);
  table.add_data_type(index_of(collective.data_type));
  table.add_group_name(index_of(collective.group_name));
  table.add_group_description(index_of(collective.group_description));
  table.add_group_size(collective.group_size);
  table.add_group_ranks(index_of(collective.group_ranks));
  table.add_sequence(collective.sequence);
}

void BatchBuilder::add_counter(const GpuWork& work, int64_t launch, const Name& kernel,
                               const LaunchShape& shape, Measurement counter) {
  ++records_;
  v1::Counters& table = *current_.batch.mutable_counters();
  table.add_time_delta(delta(current_.counter.time, work.span.start));
  table.add_lane(index_of(work.lane));
  table.add_correlation_delta(delta(current_.counter.correlation, work.correlation));
  table.add_launch_delta(delta(current_.previous_launch, launch));
  table.add_shape(index_of(kernel, shape));
  table.add_metric(index_of(counter.metric));
  table.add_value_bits(std::bit_cast<int64_t>(counter.value));
}

void BatchBuilder::add_sample(int64_t time, const LaneKey& lane, Measurement sample) {
  ++records_;
  v1::Samples& table = *current_.batch.mutable_samples();
  table.add_time_delta(delta(current_.sample.time, time));
  table.add_lane(index_of(lane));
  table.add_metric(index_of(sample.metric));
  table.add_value_bits(std::bit_cast<int64_t>(sample.value));
}

void BatchBuilder::add_cpu_sample(int64_t time, ThreadKey thread, const CpuSample& sample) {
  ++records_;
  v1::CpuSamples& table = *current_.batch.mutable_cpu_samples();
  table.add_time_delta(delta(current_.cpu_sample.time, time));
  table.add_thread(index_of(thread));
  table.add_stack(sample.stack);
  table.add_state(index_of(sample.state));
  table.add_period_ns(sample.period);
}

void BatchBuilder::add_symbol(int64_t process, int64_t number, const Frame& frame) {
  const auto stored = [](std::string_view text) {
    return valid_utf8(text.substr(0, kMaxNameBytes));
  };
  v1::Symbol& symbol = *current_.batch.add_symbols();
  symbol.set_process(process);
  symbol.set_frame(number);
  symbol.set_language(frame.is_python ? "python" : "native");
  if (!frame.function.empty()) symbol.set_function(stored(frame.function));
  if (!frame.file.empty()) symbol.set_file(stored(frame.file));
  set_known(symbol, &v1::Symbol::set_line, frame.line);
  if (!frame.library.empty()) symbol.set_library(stored(frame.library));
  current_.text_bytes += symbol.ByteSizeLong();
}

void BatchBuilder::add_stack(int64_t process, int64_t number, std::span<const int64_t> frames,
                             int64_t forward_stack) {
  v1::Stack& stack = *current_.batch.add_stacks();
  stack.set_process(process);
  stack.set_stack(number);
  stack.set_frames(fmt::to_string(fmt::join(frames, ",")));
  set_known(stack, &v1::Stack::set_forward_stack, forward_stack);
  current_.text_bytes += stack.ByteSizeLong();
}

bool BatchBuilder::full() const {
  return records_ >= kRecordsPerBatch || current_.text_bytes >= kTextBytesPerBatch;
}

v1::Batch BatchBuilder::take() {
  ++batch_number_;
  records_ = 0;
  return std::exchange(current_, {}).batch;
}

}  // namespace kernwire
