#include "server/engine/timeline/indexer.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>

#include <array>
#include <bit>
#include <map>
#include <ranges>

#include "common/os/message_pipe.h"
#include "common/text/text.h"
#include "server/engine/kernel_kinds.h"
#include "server/engine/loader.h"
#include "server/engine/timeline/stored_rows.h"
#include "server/store/index_file.h"
#include "server/timeline/index.h"
#include "server/timeline/track_key.h"

namespace kernwire::engine {
namespace {

using timeline::Entry;
using timeline::Point;

// A segment's finest level has one entry for this many records. Closer views read the segment.
constexpr size_t kRecordsPerEntry = 12;
constexpr size_t kEntriesAlwaysKept = 2048;
constexpr size_t kEntriesAtCoarsest = 16;
constexpr size_t kRowsPerSlice = 32 << 10;
constexpr size_t kRowsPerSample = 64;
constexpr uint64_t kMemoryBytes = uint64_t{2} << 30;
constexpr int kIdleMilliseconds = 600'000;

struct Table {
  std::string name;
  std::string kind;
  std::string category;
  std::string prefix;  // of its records' labels
  std::string time;
  // The track's place, lane and topic; then the record's name, start, duration and correlation. A
  // curve has its value in the duration's place.
  std::string columns;
};

Table table_to_draw(const schema::StoredTable& stored, const schema::Drawing& drawing) {
  const auto or_null = [](std::string_view sql) { return sql.empty() ? "NULL::BIGINT" : sql; };
  const bool is_curve = !drawing.value.empty();
  const std::string& time = stored.record_fields.front().column.name;
  const std::string_view duration = stored.column("duration_ns") != nullptr
                                        ? "if(unfinished, -2, coalesce(duration_ns, -1))"
                                        : "0::BIGINT";
  const bool is_correlated = !is_curve && stored.column("correlation") != nullptr;
  return {stored.name,
          std::string(drawing.track),
          std::string(drawing.category),
          std::string(drawing.label_prefix),
          time,
          fmt::format("{}, {}, {}, {}, {}, {}, {}", or_null(drawing.place), or_null(drawing.lane),
                      or_null(drawing.topic), or_null(drawing.label), time,
                      is_curve ? drawing.value : duration,
                      or_null(is_correlated ? "correlation" : ""))};
}

std::vector<Table> tables_to_draw() {
  std::vector<Table> tables;
  for (const schema::Table& table : schema::public_tables()) {
    if (table.timeline)
      tables.push_back(table_to_draw(stored_table(table.stored_name()), *table.timeline));
  }
  return tables;
}

struct Run {
  std::vector<Entry> entries;
  int64_t least_correlation = INT64_MAX;
  int64_t greatest_correlation = Appender::kNullValue;
};
// By process, place, lane and topic.
using Runs = std::map<std::array<int64_t, 4>, Run>;

// The smallest shift at which the table fits its share of the index.
int finest_shift(const Runs& runs) {
  size_t records = 0;
  for (const auto& [key, run] : runs) records += run.entries.size();
  if (records <= kEntriesAlwaysKept) return 0;
  const auto shifts = std::views::iota(0, timeline::kCoarsestShift);
  const auto is_too_fine = [&](int shift) {
    size_t entries = 0;
    for (const auto& [key, run] : runs) entries += coarsened_size(run.entries, shift);
    // However coarse it is, each run has an entry.
    return entries > std::max(kEntriesAlwaysKept, records / kRecordsPerEntry) + 2 * runs.size();
  };
  return static_cast<int>(std::ranges::partition_point(shifts, is_too_fine) - shifts.begin());
}

class Indexer {
 public:
  Indexer(Database& database, const internal::IndexJob& job) : job_(job), rows_(database, job) {}

  std::string make() {
    for (const Table& table : tables_to_draw()) {
      if (!job_.has_slice() || job_.slice().table() == table.name) add_table(table);
    }
    if (!job_.has_slice()) *writer_.head().mutable_facts() = rows_.facts();
    return writer_.finish();
  }

 private:
  Runs read_runs(const Table& table) {
    const internal::IndexSlice& slice = job_.slice();
    const std::string filter =
        !job_.has_slice()
            ? ""
            : fmt::format("WHERE process = {0} AND {1} >= {2} AND {1} < {3}", slice.process(),
                          table.time, slice.from_ns(), slice.until_ns());
    Runs runs;
    // With nested ranges, almost every row is in a different run from the one before.
    std::array<Runs::value_type*, 16> recent{};
    const auto add_rows = [&](std::span<const duckdb_vector> vectors, idx_t rows) {
      std::array<const int64_t*, 8> values{};
      std::array<const uint64_t*, 8> validity{};
      for (size_t i = 0; i < values.size(); ++i) {
        values[i] = static_cast<int64_t*>(duckdb_vector_get_data(vectors[i]));
        validity[i] = duckdb_vector_get_validity(vectors[i]);
      }
      for (idx_t row = 0; row < rows; ++row) {
        const auto at = [&](size_t i) {
          const bool is_valid = validity[i] == nullptr || (validity[i][row / 64] >> row % 64 & 1);
          return is_valid ? values[i][row] : Appender::kNullValue;
        };
        if (at(5) == Appender::kNullValue || at(6) == Appender::kNullValue) continue;
        const Runs::key_type key = {at(0), at(1), at(2), at(3)};
        Runs::value_type*& run = recent[static_cast<uint64_t>(key[1] ^ key[2]) % recent.size()];
        if (run == nullptr || std::ranges::mismatch(key, run->first).in1 != key.end())
          run = &*runs.try_emplace(key).first;
        run->second.entries.push_back({at(5), at(6), 1, at(4)});
        if (at(7) == Appender::kNullValue) continue;
        run->second.least_correlation = std::min(run->second.least_correlation, at(7));
        run->second.greatest_correlation = std::max(run->second.greatest_correlation, at(7));
      }
    };
    rows_.read("SELECT process, " + table.columns, table.name, filter, add_rows);
    for (auto& [key, unsorted] : runs) {
      std::vector<Entry>& entries = unsorted.entries;
      if (!std::is_sorted(entries.begin(), entries.end()))
        std::stable_sort(entries.begin(), entries.end());
    }
    if (table.name == "kernels") mark_collectives(runs);
    return runs;
  }

  // A launch with a collective's arguments communicates, whatever its name. It gets the complement
  // of its shape, which is negative.
  void mark_collectives(Runs& runs) {
    for (auto& [key, run] : runs) {
      for (Entry& entry : run.entries) {
        if (entry.name >= 0 && rows_.has_collective(key[0], key[2], entry.start))
          entry.name = ~entry.name;
      }
    }
  }

  void add_table(const Table& table) {
    const Runs runs = read_runs(table);
    const bool is_curve = table.category.empty();
    const int shift = is_curve || job_.has_slice() || job_.has_journal() ? 0 : finest_shift(runs);
    if (shift > 0) add_slices(table, runs);
    names_.clear();
    for (const auto& [key, run] : runs) {
      internal::IndexRun& head = *writer_.head().add_runs();
      const std::string topic = unless_null(key[3]) ? rows_.name(key[3]) : "";
      head.set_track(
          timeline::TrackKey{table.kind, key[0], unless_null(key[1]), unless_null(key[2]), topic}
              .id());
      head.set_table(table.name);
      head.set_process(key[0]);
      head.set_count(std::ssize(run.entries));
      head.set_first_start_ns(run.entries.front().start);
      head.set_last_start_ns(run.entries.back().start);
      head.set_last_end_ns(head.last_start_ns());
      if (is_curve) {
        add_levels(table, curve_of(table, run), 0, head);
      } else {
        add_events(table, run, shift, head);
      }
    }
  }

  void add_events(const Table& table, const Run& run, int shift, internal::IndexRun& head) {
    for (const Entry& entry : run.entries) {
      head.set_total_ns(timeline::add_durations(head.total_ns(), entry.duration));
      if (entry.duration > 0) head.set_last_end_ns(std::max(head.last_end_ns(), entry.end()));
    }
    if (unless_null(run.greatest_correlation)) {
      head.set_least_correlation(run.least_correlation);
      head.set_greatest_correlation(run.greatest_correlation);
    }
    std::vector<Entry> finest = coarsen(run.entries, shift);
    const bool is_whole = finest.size() == run.entries.size();
    add_levels(table, std::move(finest), is_whole ? 0 : shift, head);
  }

  // Memory is a level that begins at 0 in each run.
  std::vector<Point> curve_of(const Table& table, const Run& run) {
    std::vector<Point> points;
    points.reserve(run.entries.size());
    for (const Entry& entry : run.entries) {
      auto value = std::bit_cast<double>(entry.duration);
      if (table.kind == "memory" && rows_.name(entry.name) == "free") value = -value;
      points.push_back({entry.start, value, value, value});
    }
    if (table.kind != "memory") return points;
    // Within an instant, frees come first, as in the memory report.
    std::ranges::sort(points, {}, [](const Point& p) { return std::pair(p.time, p.last); });
    double level = 0;
    for (Point& point : points) point.min = point.max = point.last = level += point.last;
    return points;
  }

  template <typename Item>
  void add_levels(const Table& table, std::vector<Item> items, int shift,
                  internal::IndexRun& head) {
    std::vector<std::pair<int, std::vector<Item>>> levels;
    levels.emplace_back(shift, std::move(items));
    const auto finer = [&]() -> const std::vector<Item>& { return levels.back().second; };
    for (shift += 2; !job_.has_slice() && shift <= timeline::kCoarsestShift &&
                     finer().size() > kEntriesAtCoarsest;
         shift += 2) {
      if constexpr (std::is_same_v<Item, Entry>) {
        if (coarsened_size(finer(), shift) * 5 > finer().size() * 2) continue;
      }
      std::vector<Item> coarser = coarsen(finer(), shift);
      if (coarser.size() * 5 <= finer().size() * 2) levels.emplace_back(shift, std::move(coarser));
    }
    // The coarsest first, so that its names share a block.
    for (auto level = levels.rbegin(); level != levels.rend(); ++level) {
      if constexpr (std::is_same_v<Item, Entry>) {
        for (Entry& entry : level->second) entry.name = name_in_index(table, entry.name);
      }
      *head.add_levels() = writer_.add_level(std::span<const Item>(level->second), level->first);
    }
    std::reverse(head.mutable_levels()->begin(), head.mutable_levels()->end());
  }

  int64_t name_in_index(const Table& table, int64_t id) {
    const auto [known, is_new] = names_.try_emplace(id);
    if (!is_new) return known->second;
    if (table.name == "kernels") {
      const StoredRows::Kernel& kernel = rows_.kernel_of(id < 0 ? ~id : id);
      const bool communicates = kernel.is_communication || id < 0;
      return known->second =
                 writer_.add_name(kernel.short_name, communicates ? "communication" : "kernel");
    }
    std::string label = table.prefix;
    if (unless_null(id)) label += (label.empty() ? "" : " ") + rows_.name(id);
    return known->second = writer_.add_name(label, table.category);
  }

  // A segment's rows are in order of process and start, so a slice is quick to read.
  void add_slices(const Table& table, const Runs& runs) {
    std::map<int64_t, std::vector<int64_t>> samples;
    for (const auto& [key, run] : runs) {
      for (size_t row = 0; row < run.entries.size(); row += kRowsPerSample)
        samples[key[0]].push_back(run.entries[row].start);
      samples[key[0]].push_back(run.entries.back().start);
    }
    constexpr size_t kStep = kRowsPerSlice / kRowsPerSample;
    for (auto& [process, starts] : samples) {
      std::ranges::sort(starts);
      for (size_t at = 0; at < starts.size(); at += kStep) {
        internal::IndexSlice& slice = *writer_.head().add_slices();
        slice.set_table(table.name);
        slice.set_process(process);
        slice.set_from_ns(starts[at]);
        slice.set_until_ns(at + kStep < starts.size() ? starts[at + kStep] : starts.back() + 1);
      }
    }
  }

  const internal::IndexJob& job_;
  StoredRows rows_;
  timeline::IndexWriter writer_;
  std::unordered_map<int64_t, int64_t> names_;  // from this table's ids to the index's
};

}  // namespace

void write_timeline_index(Database& database, const fs::path& directory) {
  const fs::path path = directory / timeline::kNewIndexName;
  try {
    const std::string index = Indexer(database, internal::IndexJob::default_instance()).make();
    write_all(open_file(path, O_WRONLY | O_CREAT | O_EXCL).get(), index, path.native());
  } catch (const std::exception&) {
    remove_quietly(path);
  }
}

void serve_index_jobs(int socket) {
  Database database(kMemoryBytes);
  // The cache is keyed by file name, and files in different folders have the same names.
  database.execute("SET enable_external_file_cache = false");
  define_kernel_kinds(database);
  pollfd waiting{socket, POLLIN, 0};
  for (internal::IndexJob job;
       poll(&waiting, 1, kIdleMilliseconds) > 0 && receive_message(socket, job);) {
    internal::IndexReply reply;
    try {
      if (job.has_journal()) {
        Loader loader(database, 0);
        loader.load(job.journal());
        loader.finish();
      }
      reply.set_index(Indexer(database, job).make());
    } catch (const std::exception& error) {
      reply.set_error(valid_utf8(error.what()));
    }
    if (!send_message(socket, reply) || !reply.error().empty()) return;
    if (job.has_journal()) database.execute("DROP SCHEMA journal CASCADE");
  }
}

}  // namespace kernwire::engine
