#include "common/import/formats/nsys_stacks.h"

#include "common/import/formats/nsys_scheduling.h"

namespace kernwire::readers {
namespace {

using Row = Database::Row;

// A row of one of the tables of call chains.
struct ChainFrame {
  int64_t chain = kNull;
  int64_t depth = 0;
  const Name* function = nullptr;
  const Name* library = nullptr;

  bool operator<(const ChainFrame& other) const {
    return std::tie(chain, depth) < std::tie(other.chain, other.depth);
  }
};

std::string_view text_of(const Name* name) {
  return name != nullptr ? std::string_view(name->text()) : std::string_view();
}

// Matches calls or samples with their chains of frames.
template <typename Record>
class Chains {
 public:
  Chains(SourceWriter& writer, bool starts_in_profiler)
      : writer_(writer), starts_in_profiler_(starts_in_profiler) {}

  void add(int64_t chain, const Record& record) { links_.add({{chain, kRecordDepth}, record}); }

  // Records name each chain by its id less `id_offset`.
  void read_frames(Database& database, CuptiTables& tables, const char* table,
                   int64_t id_offset = 0) {
    database.scan(table, [&](const Row& row) {
      // The symbol of an unresolved frame is its address, which means nothing in another run.
      const Name* function =
          row.count("unresolved") > 0 ? nullptr : tables.string(row.integer("symbol"));
      const Name* library = tables.string(row.integer("module"));
      // A remark such as [Max depth] is given as both.
      if (library == function) library = nullptr;
      const int64_t depth = std::min(row.count("stackDepth"), kRecordDepth - 1);
      if (row.count("id") != kNull)
        links_.add({{row.count("id") - id_offset, depth, function, library}, {}});
    });
  }

  // Calls `consume` with each record and its stack, which is kNull if the chain has no frames.
  template <typename Consume>
  void drain(const Consume& consume) {
    int64_t chain = kNull;
    std::vector<ChainFrame> frames;
    links_.drain([&](const Link& link) {
      if (std::exchange(chain, link.frame.chain) != chain) frames.clear();
      if (link.frame.depth == kRecordDepth) {
        consume(link.record, stack_of(link.record.thread.process, frames));
      } else if (frames.size() < SourceWriter::kMaxStackDepth &&
                 !(frames.empty() && is_profiler(link.frame))) {
        frames.push_back(link.frame);
      }
    });
  }

 private:
  // So that a record is sorted after the frames of its chain.
  static constexpr int64_t kRecordDepth = std::numeric_limits<int64_t>::max();

  struct Link {
    ChainFrame frame;
    Record record;

    bool operator<(const Link& other) const { return frame < other.frame; }
  };

  bool is_profiler(const ChainFrame& frame) const {
    const std::string_view library = text_of(frame.library);
    return starts_in_profiler_ && (library.find("/libcupti.so") != std::string_view::npos ||
                                   library.find("/libToolsInjection") != std::string_view::npos);
  }

  int64_t stack_of(int64_t process, const std::vector<ChainFrame>& frames) {
    std::vector<int64_t> numbers;
    numbers.reserve(frames.size());
    for (const ChainFrame& frame : frames) {
      const auto [known, is_new] = numbers_.try_emplace({process, frame.function, frame.library});
      if (is_new) {
        known->second = writer_.frame(
            process, {.function = text_of(frame.function), .library = text_of(frame.library)});
      }
      numbers.push_back(known->second);
    }
    return writer_.stack(process, numbers);
  }

  SourceWriter& writer_;
  const bool starts_in_profiler_;
  SpilledSorter<Link> links_;
  std::map<std::tuple<int64_t, const Name*, const Name*>, int64_t> numbers_;
};

// In files of nsys 2022.2, backtraces count their chains from 0, and the table counts them from 1.
bool counts_chains_from_1(Database& database) {
  int64_t first = std::numeric_limits<int64_t>::max();
  database.scan("CUDA_CALLCHAINS",
                [&first](const Row& row) { first = std::min(first, row.count("id")); });
  return first == 1;
}

void write(SourceWriter& writer, const ApiCall& call, int64_t stack) {
  writer.add_api_call(call.span, call.thread, call.name, call.correlation, call.result, stack);
}

}  // namespace

void NsysStacks::add_call(const ApiCall& call, int64_t chain) {
  if (calling_threads_.size() < SourceWriter::kMaxFacts)
    calling_threads_.emplace(call.thread.process, call.thread.thread);
  if (has_backtraces_) return calls_.add({call, chain});
  write(writer_, call, kNull);
}

void NsysStacks::add_backtrace(ThreadKey thread, int64_t correlation, int64_t chain) {
  names_chain_0_ = names_chain_0_ || chain == 0;
  if (has_backtraces_ && correlation > 0)
    calls_.add({{.thread = thread, .correlation = correlation}, chain, false});
}

void NsysStacks::finish_calls() {
  if (!has_backtraces_) return;
  Chains<ApiCall> chains(writer_, true);
  CallRow backtrace;
  calls_.drain([&](const CallRow& row) {
    if (!row.is_call) {
      backtrace = row;
      return;
    }
    const bool is_its_backtrace = backtrace.call.thread.process == row.call.thread.process &&
                                  backtrace.call.correlation == row.call.correlation;
    chains.add(row.chain == kNull && is_its_backtrace ? backtrace.chain : row.chain, row.call);
  });
  chains.read_frames(database_, tables_, "CUDA_CALLCHAINS",
                     names_chain_0_ && counts_chains_from_1(database_) ? 1 : 0);
  chains.drain([this](const ApiCall& call, int64_t stack) { write(writer_, call, stack); });
}

void NsysStacks::read_samples(const ThreadOf& thread_of) {
  struct Sample {
    int64_t time = kNull;
    ThreadKey thread;
  };
  Chains<Sample> chains(writer_, false);
  NsysScheduling scheduling(tables_, writer_);
  database_.scan("COMPOSITE_EVENTS", [&](const Row& row) {
    // Such a row holds the stack at a context switch, and stands for no time.
    if (row.integer("cpuCycles") == 0) return;
    const ThreadKey thread = thread_of(row);
    scheduling.count_sample(row, thread.process);
    chains.add(row.count("id"), {tables_.time(row.integer("start")), thread});
  });
  if (!scheduling.has_samples()) return;
  scheduling.read(database_, calling_threads_);
  chains.read_frames(database_, tables_, "SAMPLING_CALLCHAINS");
  const Name* running = writer_.name("running");
  chains.drain([&](const Sample& sample, int64_t stack) {
    writer_.add_cpu_sample(sample.time, sample.thread, {stack, running, scheduling.period()});
  });
  scheduling.add_waiting_samples();
}

}  // namespace kernwire::readers
