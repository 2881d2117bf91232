#include "common/schema/views.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/schema/stored_tables.h"

namespace kernwire::schema {
namespace {

using Texts = std::vector<std::string>;

constexpr size_t kLineWidth = 100;

// Joined by commas, in lines that each begin with `indent` but for the first.
std::string wrapped(const Texts& items, std::string_view indent) {
  std::string text;
  size_t column = indent.size();
  for (const std::string& item : items) {
    if (!text.empty()) {
      const bool fits = column + item.size() + 3 <= kLineWidth;
      text += fits ? ", " : fmt::format(",\n{}", indent);
      column = fits ? column + 2 : indent.size();
    }
    text += item;
    column += item.size();
  }
  return text;
}

enum class Engine { kDuckDb, kTrino };

// The SELECT of one public table. The stored table is `t` in it.
class Select {
 public:
  Select(const Table& table, Engine engine)
      : table_(table),
        stored_(stored_table(table.stored_name())),
        is_trino_(engine == Engine::kTrino) {}

  std::string sql() const {
    Texts names = {"session"};
    Texts values = {session()};
    for (const Column& column : table_.columns) {
      names.emplace_back(column.name);
      const bool is_renamed = !column.sql.empty() || is_name(column.name);
      values.push_back(value_of(column) + (is_renamed ? " AS " + names.back() : ""));
    }
    if (table_.key.empty()) return select(values, from());
    Texts key = {session()};
    for (const std::string_view name : table_.key) key.push_back(value_of(*table_.column(name)));
    values.push_back(
        fmt::format("row_number() OVER (PARTITION BY {} ORDER BY t.version DESC, t.source) AS age",
                    fmt::join(key, ", ")));
    return select(names, "FROM (\n" + select(values, from()) + ")\nWHERE age = 1");
  }

 private:
  static std::string select(const Texts& values, const std::string& rest) {
    return "SELECT " + wrapped(values, "       ") + "\n" + rest;
  }

  std::string session() const { return is_trino_ ? "t.session" : "session"; }

  bool is_name(std::string_view name) const {
    const StoredColumn* stored = stored_.column(name);
    return stored != nullptr && stored->dictionary == kNames;
  }

  std::string value_of(const Column& column) const {
    if (!column.sql.empty()) return std::string(column.sql);
    if (is_name(column.name)) return fmt::format("{}_id.text", column.name);
    return fmt::format("{}{}", stored_.column(column.name) != nullptr ? "t." : "", column.name);
  }

  // In Trino, every join key includes `session`, so that a filter on it reaches each list of files.
  // Such a filter would not pass through a LEFT JOIN with USING.
  std::string on(std::string_view other, std::initializer_list<std::string_view> keys) const {
    if (!is_trino_) return fmt::format("USING ({})", fmt::join(keys, ", "));
    std::string sql = fmt::format("ON {}.session = t.session", other);
    for (const std::string_view key : keys) sql += fmt::format(" AND {0}.{1} = t.{1}", other, key);
    return sql;
  }

  // Small tables go on the right.
  std::string from() const {
    const std::string_view rows = is_trino_ ? "listed" : "stored";
    std::string sql = fmt::format("FROM {}.{} t", rows, stored_.name);
    if (std::ranges::count(stored_.columns, std::string_view(kShapes), &StoredColumn::dictionary) >
        0)
      sql += "\nJOIN snapshot.shapes " + on("shapes", {"shape"});
    sql += "\nJOIN snapshot.sources s " + on("s", {"source"});
    if (table_.column("rank") != nullptr && stored_.column("rank") == nullptr)
      sql += "\nLEFT JOIN snapshot.ranks r " + on("r", {"source", "process"});
    for (const Column& column : table_.columns) {
      if (!is_name(column.name)) continue;
      sql += fmt::format(
          "\nLEFT JOIN {0}.{1} {2}_id ON {3}{2}_id.id = t.{2}", rows, kNames, column.name,
          is_trino_ ? fmt::format("{}_id.session = t.session AND ", column.name) : "");
    }
    return sql;
  }

  const Table& table_;
  const StoredTable& stored_;
  bool is_trino_;
};

// In terms of narrow.sql's macros.
std::string filter_condition(const FilterKeys& keys) {
  if (!keys.rank.empty()) {
    return fmt::format("is_chosen({}, {}, {}, {}, t.{}, t.{})", keys.rank, keys.device, keys.time,
                       keys.kernel.empty() ? "NULL::VARCHAR" : keys.kernel, keys.process,
                       keys.correlation);
  }
  Texts tests;
  if (!keys.process.empty())
    tests.push_back(fmt::format("(t.{0} IS NULL OR of_process(t.{0}))", keys.process));
  if (!keys.device.empty()) tests.push_back(fmt::format("on_device({})", keys.device));
  if (!keys.time.empty()) {
    tests.push_back(fmt::format("in_window({})", keys.time));
    tests.push_back(keys.kernel.empty() ? "getvariable('kernel') IS NULL"
                                        : fmt::format("named_kernel({})", keys.kernel));
    tests.push_back(keys.correlation.empty()
                        ? "getvariable('range') IS NULL"
                        : fmt::format("called_inside(t.{}, t.{})", keys.process, keys.correlation));
  }
  return fmt::to_string(fmt::join(tests, " AND "));
}

std::string events_of(const Table& table, const Drawing& drawing) {
  const auto shortened = [](std::string_view text) { return fmt::format("left({}, 256)", text); };
  Texts values = {table.column("duration_ns") != nullptr
                      ? "*"
                      : "* RENAME (time_ns AS start_ns), 0::BIGINT AS duration_ns",
                  fmt::format("'{}' AS track_kind", drawing.track),
                  fmt::format("'{}' AS category", drawing.category)};
  if (!drawing.place.empty()) values.push_back(fmt::format("{} AS track_place", drawing.place));
  if (!drawing.lane.empty()) values.push_back(fmt::format("{} AS track_lane", drawing.lane));
  if (!drawing.topic.empty()) values.push_back(shortened(drawing.topic) + " AS track_topic");
  std::string label = drawing.label.empty() ? "NULL" : shortened(drawing.label);
  if (!drawing.label_prefix.empty())
    label = fmt::format("concat_ws(' ', '{}', {})", drawing.label_prefix, label);
  values.push_back(label + " AS label");
  if (table.column("name") == nullptr) values.push_back(label + " AS name");
  return fmt::format("SELECT {} FROM {}", fmt::join(values, ", "), table.name);
}

}  // namespace

std::string duckdb_views() {
  std::string sql;
  for (const Table& table : public_tables()) {
    if (table.is_irregular) continue;
    sql +=
        fmt::format("CREATE VIEW {} AS\n{};\n", table.name, Select(table, Engine::kDuckDb).sql());
  }
  return sql;
}

std::string filter_views() {
  std::string sql;
  for (const Table& table : public_tables()) {
    if (!table.filter) continue;
    sql += fmt::format("CREATE VIEW {0} AS FROM main.{0} t WHERE {1};\n", table.name,
                       filter_condition(*table.filter));
  }
  return sql;
}

std::string timeline_events() {
  std::string sql;
  for (const Table& table : public_tables()) {
    if (!table.timeline || table.timeline->category.empty() || table.name == "kernels") continue;
    sql += "\nUNION ALL BY NAME " + events_of(table, *table.timeline);
  }
  return sql;
}

std::string trino_stored_tables() {
  std::string sql;
  for (const StoredTable& table : stored_tables()) {
    Texts columns;
    for (const StoredColumn& column : table.columns)
      columns.push_back(fmt::format("{} {}", column.name, sql_type(column.type)));
    sql += fmt::format(
        "\nCREATE TABLE stored.{0} (\n  {1}\n"
        ") WITH (external_location = '${{STORE}}/{0}', format = 'PARQUET');\n",
        table.name, wrapped(columns, "  "));
  }
  return sql + "\n";
}

std::string trino_views() {
  std::string sql;
  for (const Table& table : public_tables()) {
    if (table.is_irregular) continue;
    sql += fmt::format("\nCREATE OR REPLACE VIEW public.{} AS\n{};\n", table.name,
                       Select(table, Engine::kTrino).sql());
  }
  return sql + "\n";
}

}  // namespace kernwire::schema
