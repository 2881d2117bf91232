#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>

#include "common/records/batch_columns.h"
#include "kernwire/v1/batch.pb.h"

namespace kernwire {

// Text that many records use. It remembers its place in the current batch, so that only its first
// use there costs a look-up. Use each Name with one builder.
class Name {
 public:
  explicit Name(std::string text) : text_(std::move(text)) {}
  const std::string& text() const { return text_; }

 private:
  friend class BatchBuilder;
  std::string text_;
  mutable uint64_t batch_ = 0;
  mutable int64_t index_ = 0;
};

// In all of these, kNull and a null Name stand for "not recorded".
struct Span {
  int64_t start = kNull;
  int64_t duration = kNull;
};

struct LaneKey {
  int64_t process = 0;
  int64_t device = kNull;
  int64_t context = kNull;
  int64_t stream = kNull;
};

struct ThreadKey {
  int64_t process = 0;
  int64_t thread = kNull;
};

struct GpuWork {
  Span span;
  LaneKey lane;
  int64_t correlation = kNull;
  int64_t graph = kNull;
  int64_t graph_node = kNull;
};

struct LaunchShape {
  std::array<int64_t, 3> grid = {kNull, kNull, kNull};
  std::array<int64_t, 3> block = {kNull, kNull, kNull};
  int64_t registers = kNull;
  int64_t static_shared_bytes = kNull;
  int64_t dynamic_shared_bytes = kNull;
  int64_t configured_shared_bytes = kNull;
  int64_t local_bytes_per_thread = kNull;
  int64_t shared_bytes = kNull;  // from a source that does not tell static from dynamic
  int64_t occupancy_ppm = kNull;
  int64_t estimated_occupancy_ppm = kNull;
};

struct Copy {
  const Name* direction = nullptr;
  int64_t bytes = kNull;
  const Name* source_kind = nullptr;
  const Name* destination_kind = nullptr;
};

struct Allocation {
  const Name* operation = nullptr;
  int64_t address = kNull;
  int64_t bytes = kNull;
  const Name* memory_kind = nullptr;
  int64_t correlation = kNull;
};

// Where and by which call the event that a sync waits for was recorded.
struct WaitedEvent {
  int64_t stream = kNull;
  int64_t correlation = kNull;
};

struct Collective {
  const Name* operation = nullptr;
  int64_t bytes = kNull;
  const Name* data_type = nullptr;
  const Name* group_name = nullptr;
  const Name* group_description = nullptr;
  int64_t group_size = kNull;
  const Name* group_ranks = nullptr;
  int64_t sequence = kNull;
};

struct Measurement {
  const Name* metric = nullptr;
  double value = 0;  // NaN for "not recorded"
};

// A place in a program's code. Empty text stands for "not known".
struct Frame {
  bool is_python = false;
  std::string_view function;
  std::string_view file;
  int64_t line = kNull;
  std::string_view library;
};

struct CpuSample {
  int64_t stack = kNull;
  const Name* state = nullptr;
  int64_t period = kNull;
};

// Collects records into a batch that decodes alone. Not thread-safe.
class BatchBuilder {
 public:
  void add_kernel(const GpuWork& work, const Name& name, const LaunchShape& shape);
  // Says how the source wrote the name of a kernel that was just added.
  void spell_kernel(const Name& name, const Name& demangled_name, const Name& short_name);
  void add_memcpy(const GpuWork& work, const Copy& copy);
  void add_memset(const GpuWork& work, int64_t bytes, const Name* memory_kind = nullptr);
  void add_sync(const GpuWork& work, const Name* kind, int64_t event, WaitedEvent waited = {});
  void add_api_call(Span span, ThreadKey thread, const Name* name, int64_t correlation,
                    int64_t result, int64_t stack = kNull);
  void add_range(Span span, ThreadKey thread, const Name* name, const Name* domain,
                 const Name* kind, int64_t depth);
  void add_mark(int64_t time, ThreadKey thread, const Name* name, const Name* domain);
  void add_allocation(int64_t time, const LaneKey& lane, const Allocation& allocation);
  // In these two, `work` describes the kernel.
  void add_collective(const GpuWork& work, const Collective& collective);
  void add_counter(const GpuWork& work, int64_t launch, const Name& kernel,
                   const LaunchShape& shape, Measurement counter);
  void add_sample(int64_t time, const LaneKey& lane, Measurement sample);
  void add_cpu_sample(int64_t time, ThreadKey thread, const CpuSample& sample);
  // These two add facts, once for a whole source. StackTable gives out the numbers.
  void add_symbol(int64_t process, int64_t number, const Frame& frame);
  void add_stack(int64_t process, int64_t number, std::span<const int64_t> frames,
                 int64_t forward_stack);

  int64_t records() const { return records_; }
  // Take the batch once this is true, and it stays well within the limits.
  bool full() const;
  // Returns what was added, and begins a new batch.
  v1::Batch take();

 private:
  // Gives each distinct key an index. Keys are plain integers without padding.
  template <typename Key>
  class Dictionary {
   public:
    // The key's index, and whether it is new.
    std::pair<int64_t, bool> index_of(const Key& key);

   private:
    struct Bytewise {
      size_t operator()(const Key& key) const;
      bool operator()(const Key& a, const Key& b) const {
        return std::memcmp(&a, &b, sizeof a) == 0;
      }
    };
    std::unordered_map<Key, int64_t, Bytewise, Bytewise> indexes_;
    Key last_key_{};
    int64_t last_index_ = kNull;
  };

  struct ShapeKey {
    int64_t name;
    LaunchShape shape;
  };

  struct Previous {
    int64_t time = 0;
    int64_t correlation = 0;
  };

  // All that belongs to the batch under construction.
  struct Current {
    v1::Batch batch;
    std::unordered_map<std::string_view, int64_t> names;  // the keys point into `batch`
    size_t text_bytes = 0;
    Dictionary<ShapeKey> shapes;
    Dictionary<int64_t> spellings;
    Dictionary<LaneKey> lanes;
    Dictionary<ThreadKey> threads;
    Previous kernel, memcpy, memset, sync, api_call, range, mark, allocation, collective, counter,
        sample, cpu_sample;
    int64_t previous_launch = 0;
  };

  int64_t index_of(const Name* name);
  int64_t index_of(const Name& name, const LaunchShape& shape);
  int64_t index_of(const LaneKey& lane);
  int64_t index_of(ThreadKey thread);
  void add_gpu_columns(v1::GpuColumns& columns, Previous& previous, const GpuWork& work);

  Current current_;
  uint64_t batch_number_ = 1;
  int64_t records_ = 0;
};

}  // namespace kernwire
