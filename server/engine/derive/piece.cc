#include "server/engine/derive/piece.h"

#include <fmt/format.h>

#include "server/base/nearly_sorted.h"
#include "server/engine/derive/words.h"
#include "server/engine/snapshot.h"

namespace kernwire::engine::derive {
namespace {

Timed timed(int64_t start, int64_t duration) {
  return {start == kNone ? kNone : std::clamp(start, -kLatest, kLatest),
          std::min(duration, kLongest)};
}

// Rows come in runs of one process.
template <typename Row>
class Filler {
 public:
  explicit Filler(Piece::ByProcess<Row>& rows) : rows_(rows) {}

  void add(int64_t process, const Row& row) {
    if (list_ == nullptr || process != process_) list_ = &rows_[process_ = process];
    list_->push_back(row);
  }

 private:
  Piece::ByProcess<Row>& rows_;
  std::vector<Row>* list_ = nullptr;
  int64_t process_ = 0;
};

// A segment's tables are sorted by start, so that most of this is merging a few runs.
template <typename Row>
void put_in_order(std::vector<Row>& rows) {
  const auto in_order = [](const Row& a, const Row& b) { return comes_before(a, b); };
  server::sort_nearly_sorted(rows, [](const Row& a, const Row& b) { return a.start < b.start; });
  for (auto first = rows.begin(); first != rows.end();) {
    auto last = first + 1;
    while (last != rows.end() && last->start == first->start) ++last;
    if (last - first > 1 && !std::is_sorted(first, last, in_order))
      std::stable_sort(first, last, in_order);
    first = last;
  }
}

template <size_t Columns, typename OnRow>
void read_table(Database& database, const PieceFiles& files, const std::string& table,
                std::string_view columns, const OnRow& on_row) {
  if (const std::string rows = files.rows_of(table); !rows.empty())
    for_each_row<Columns>(database, fmt::format("SELECT {} FROM {}", columns, rows), on_row);
}

}  // namespace

std::string PieceFiles::rows_of(const std::string& table) const {
  if (!segment) {
    const bool is_dictionary = table == "names" || table == "kernel_names" || table == "shapes";
    return is_dictionary ? "journal." + table
                         : fmt::format("held_records('{}', source := {}, file := {})", table,
                                       source, journal_file);
  }
  const auto path = paths.find(table);
  if (path == paths.end()) return {};
  return rows_of_files(table, {path->second});
}

template <typename Row>
const Piece::ByProcess<Row>& Piece::rows(Database& database) {
  const std::lock_guard lock(mutex_);
  auto& table = std::get<kTableOf<Row>>(tables_);
  if (table) return *table;
  read_names(database);
  ByProcess<Row> found;
  for (const auto& [process, counts] : files_.rows) {
    if (counts[kTableOf<Row>] > 0) found[process].reserve(counts[kTableOf<Row>]);
  }
  read(database, found);
  for (auto& [process, list] : found) {
    put_in_order(list);
    bytes_ += list.capacity() * sizeof(Row);
  }
  return table.emplace(std::move(found));
}

template const Piece::ByProcess<Work>& Piece::rows(Database&);
template const Piece::ByProcess<Call>& Piece::rows(Database&);
template const Piece::ByProcess<Range>& Piece::rows(Database&);
template const Piece::ByProcess<StreamWait>& Piece::rows(Database&);
template const Piece::ByProcess<Collective>& Piece::rows(Database&);
template const Piece::ByProcess<CpuSample>& Piece::rows(Database&);

const Name& Piece::name(Database& database, int64_t id) {
  const std::lock_guard lock(mutex_);
  read_names(database);
  return name_of(id);
}

std::string_view Piece::label_text(const Name& name) const {
  return name.label == name.key ? name.text : range_texts_.at(name.label);
}

void Piece::find_texts(Texts& texts) {
  const std::lock_guard lock(mutex_);
  for (const Name& name : names_) {
    const auto wanted = texts.find(name.key);
    if (wanted != texts.end() && wanted->second.empty()) wanted->second = name.text;
  }
  for (auto& [key, text] : texts) {
    for (const Texts* own : {&kernel_texts_, &range_texts_}) {
      if (const auto found = own->find(key); found != own->end()) text = found->second;
    }
  }
}

void Piece::read_names(Database& database) {
  const std::string rows = files_.rows_of("names");
  if (std::exchange(has_names_, true) || rows.empty()) return;
  database.stream("SELECT id, text FROM " + rows, [this](const auto&, duckdb_data_chunk chunk) {
    const IntegerColumn ids(chunk, 0);
    duckdb_vector texts = duckdb_data_chunk_get_vector(chunk, 1);
    for (idx_t row = 0, count = duckdb_data_chunk_get_size(chunk); row < count; ++row) {
      const std::string_view text = text_at(texts, row);
      names_by_id_[ids[row]] = &names_.emplace_back(Name{std::string(text), key_of(text)});
      bytes_ += sizeof(Name) + text.size();
    }
  });
}

Name& Piece::name_of(int64_t id) {
  const auto found = names_by_id_.find(id);
  return found == names_by_id_.end() ? no_name_ : *found->second;
}

Name& Piece::range_name(int64_t id) {
  Name& name = name_of(id);
  if (name.label != kNone || name.key == kNone) return name;
  const std::string label = label_of(name.text);
  const std::string pattern = pattern_of(label);
  name.label = label == name.text ? name.key : key_of(label);
  name.pattern = pattern == label ? name.label : key_of(pattern);
  name.form = form_of(name.text);
  bytes_ += label.size();
  if (name.label != name.key) range_texts_.try_emplace(name.label, label);
  if (name.pattern != name.label) range_texts_.try_emplace(name.pattern, pattern);
  return name;
}

int64_t Piece::keep_text(std::string_view text) {
  const auto [entry, is_new] = kernel_texts_.try_emplace(key_of(text), text);
  bytes_ += sizeof(Shape) + (is_new ? text.size() : 0);
  return entry->first;
}

const Lane* Piece::lane(const Lane& wanted) {
  return &lanes_.try_emplace({wanted.device, wanted.context, wanted.stream}, wanted).first->second;
}

IntegerMap<const Shape*> Piece::read_shapes(Database& database) {
  IntegerMap<const Shape*> by_id;
  if (files_.rows_of("shapes").empty() || files_.rows_of("kernel_names").empty()) return by_id;
  const std::string select = fmt::format(
      "SELECT name, short_name, shape, (communicates(name, short_name) OR is_tagged({}, "
      "short_name))::BIGINT,"
      "  try_cast(grid_x::DOUBLE * grid_y * grid_z AS BIGINT),"
      "  try_cast(block_x::DOUBLE * block_y * block_z AS BIGINT), registers,"
      "  coalesce(shared_bytes, try_cast(static_shared_bytes::DOUBLE + dynamic_shared_bytes AS "
      "BIGINT)),"
      "  configured_shared_bytes, occupancy_ppm FROM {} LEFT JOIN {} USING (kernel_name)",
      sql_text(files_.session), files_.rows_of("shapes"), files_.rows_of("kernel_names"));
  database.stream(select, [&](const auto&, duckdb_data_chunk chunk) {
    for (idx_t row = 0; row < duckdb_data_chunk_get_size(chunk); ++row) {
      const auto number = [&](idx_t column) { return IntegerColumn(chunk, column)[row]; };
      const auto text = [&](idx_t column) {
        duckdb_vector texts = duckdb_data_chunk_get_vector(chunk, column);
        return is_null_at(texts, row) ? kNone : keep_text(text_at(texts, row));
      };
      by_id[number(2)] = &shapes_.emplace_back(
          Shape{number(3) == 1 ? WorkKind::kCommunication : WorkKind::kCompute, text(0), text(1),
                number(4), number(5), number(6), number(7), number(8), number(9)});
    }
  });
  return by_id;
}

const Shape* Piece::copy_shape(int64_t direction, int64_t source_kind, int64_t destination_kind) {
  const auto [entry, is_new] = copy_shapes_.try_emplace({direction, source_kind, destination_kind});
  Shape& shape = entry->second;
  if (!is_new) return &shape;
  const Name &way = name_of(direction), &from = name_of(source_kind),
             &to = name_of(destination_kind);
  shape.kind = WorkKind::kCopy;
  shape.name = shape.short_name = way.key == kNone ? words::kCopy : way.key;
  shape.direction = way.key;
  shape.source_kind = from.key;
  shape.destination_kind = to.key;
  shape.is_pageable = from.text == "pageable" || to.text == "pageable";
  shape.is_managed = from.text == "managed" || to.text == "managed";
  shape.is_upload = way.text == "HtoD";
  shape.is_download = way.text == "DtoH";
  shape.involves_host = way.text.find('H') != std::string::npos;
  return &shape;
}

void Piece::read(Database& database, ByProcess<Work>& rows) {
  Filler filler(rows);
  const Lane* last_lane = lane({kNone, kNone, kNone});
  const auto add = [&](const Shape* shape, int64_t bytes, int64_t process, int64_t device,
                       int64_t context, int64_t stream, int64_t correlation, int64_t graph,
                       int64_t node, int64_t start, int64_t duration, int64_t unfinished) {
    if (const Lane own{device, context, stream}; own != *last_lane) last_lane = lane(own);
    filler.add(process, {timed(start, duration), correlation, node, bytes, last_lane, shape,
                         graph != kNone, unfinished == 1});
  };
  const std::string common =
      "process, device, context, stream, correlation, graph, graph_node, start_ns, duration_ns, "
      "unfinished::BIGINT";
  const IntegerMap<const Shape*> shapes = read_shapes(database);
  read_table<11>(database, files_, "kernels", "shape, " + common, [&](int64_t id, auto... rest) {
    if (const auto shape = shapes.find(id); shape != shapes.end())
      add(shape->second, kNone, rest...);
  });
  read_table<14>(database, files_, "memcpys",
                 "direction, source_kind, destination_kind, bytes, " + common,
                 [&](int64_t direction, int64_t from, int64_t to, auto... rest) {
                   add(copy_shape(direction, from, to), rest...);
                 });
  const Shape* memset =
      &shapes_.emplace_back(Shape{WorkKind::kMemset, words::kMemset, words::kMemset});
  read_table<11>(database, files_, "memsets", "bytes, " + common,
                 [&](auto... values) { add(memset, values...); });
}

void Piece::read(Database& database, ByProcess<Call>& rows) {
  Filler filler(rows);
  read_table<8>(database, files_, "api_calls",
                "process, thread, name, start_ns, duration_ns, correlation, result, stack",
                [&](int64_t process, int64_t thread, int64_t id, int64_t start, int64_t duration,
                    int64_t correlation, int64_t result, int64_t stack) {
                  Name& name = name_of(id);
                  if (!std::exchange(name.is_call, true)) name.call = kind_of_call(name.text);
                  filler.add(
                      process,
                      {timed(start, duration), correlation, thread, &name, or_zero(result) != 0,
                       stack < 0 || stack > INT32_MAX ? -1 : static_cast<int32_t>(stack)});
                });
}

void Piece::read(Database& database, ByProcess<Range>& rows) {
  Filler filler(rows);
  const auto kind_of = [this](const std::pair<int64_t, int64_t>& ids) {
    const Name& kind = name_of(ids.first);
    const RangeKind made = {
        kind.key,
        name_of(ids.second).key,
        kind.key == kNone || kind.text.starts_with("python"),
        kind.text == "overhead",
        kind.text == "nvtx",
        kind.text == "nvtx" || kind.text == "annotation" || kind.text == "operator"};
    return &*range_kinds_.try_emplace(ids, made).first;
  };
  const auto* last = kind_of({kNone, kNone});
  read_table<9>(
      database, files_, "ranges",
      "process, thread, kind, domain, name, start_ns, duration_ns, depth, unfinished::BIGINT",
      [&](int64_t process, int64_t thread, int64_t kind, int64_t domain, int64_t name,
          int64_t start, int64_t duration, int64_t depth, int64_t unfinished) {
        if (last->first != std::pair(kind, domain)) last = kind_of({kind, domain});
        filler.add(process, {timed(start, duration), thread, &range_name(name), &last->second,
                             static_cast<int32_t>(std::clamp<int64_t>(depth, -1, INT32_MAX)),
                             unfinished == 1});
      });
}

void Piece::read(Database& database, ByProcess<StreamWait>& rows) {
  Filler filler(rows);
  read_table<4>(database, files_, "syncs", "process, kind, stream, start_ns",
                [&](int64_t process, int64_t kind, int64_t stream, int64_t start) {
                  if (name_of(kind).text == "stream_wait_event")
                    filler.add(process, {timed(start, 0), stream});
                });
}

void Piece::read(Database& database, ByProcess<Collective>& rows) {
  Filler filler(rows);
  read_table<8>(database, files_, "collectives",
                "process, stream, start_ns, operation, bytes, group_name, group_ranks, sequence",
                [&](int64_t process, int64_t stream, int64_t start, int64_t operation,
                    int64_t bytes, int64_t group, int64_t ranks, int64_t sequence) {
                  filler.add(process, {timed(start, 0), stream, name_of(operation).key, bytes,
                                       name_of(group).key, name_of(ranks).key, sequence});
                });
}

void Piece::read(Database& database, ByProcess<CpuSample>& rows) {
  Filler filler(rows);
  read_table<6>(database, files_, "cpu_samples",
                "process, time_ns, thread, stack, period_ns, state",
                [&](int64_t process, int64_t time, int64_t thread, int64_t stack, int64_t period,
                    int64_t state) {
                  filler.add(process, {timed(time, 0), thread, stack, period, name_of(state).key});
                });
}

}  // namespace kernwire::engine::derive
