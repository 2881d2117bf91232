#include "tests/unit/server/plain_answers.h"

#include <fmt/format.h>
#include <google/protobuf/text_format.h>

#include <regex>

#include "server/analysis/derived_tables.h"
#include "server/analysis/diff/diff.h"
#include "server/analysis/reports.h"

namespace kernwire::server {
namespace {

const fs::path kPlain = KERNWIRE_SOURCE "/tests/unit/server/plain_sql";
const fs::path kProduct = KERNWIRE_SOURCE "/server/analysis";

std::string plain_rules() {
  std::vector<std::string> selects;
  for (const fs::path& file : list_directory(kProduct / "advice")) {
    const std::string sql =
        read_file(kPlain / "advice" / file.filename()).value_or(*read_file(file));
    selects.push_back(fmt::format("SELECT '{}' AS rule, * FROM (\n{})", file.stem().native(), sql));
  }
  return fmt::format("CREATE VIEW rule_findings AS {}", fmt::join(selects, " UNION ALL BY NAME "));
}

void stand_in_plain_sql(std::vector<internal::Statement>& statements, const std::string& folder) {
  std::erase_if(statements,
                [](const internal::Statement& statement) { return statement.is_stand_in(); });
  for (internal::Statement& statement : statements) {
    if (const auto sql = read_file(kPlain / folder / (statement.name() + ".sql")))
      statement.set_sql(*sql);
  }
  for (const fs::path& file : list_directory(kPlain / "tables"))
    statements.push_back(stand_in(file.stem(), *read_file(file)));
  statements.push_back(stand_in("rule_findings", plain_rules()));
}

struct Cell {
  auto operator<=>(const Cell&) const = default;

  std::string text;
  double number = 0;
};

Cell cell_of(const v1::Value& value) {
  if (value.has_integer()) return {"", static_cast<double>(value.integer())};
  if (value.has_real()) return {"", value.real()};
  if (value.has_decimal()) return {"", std::stod(value.decimal())};
  return {value.has_text()      ? "'" + value.text()
          : value.has_boolean() ? fmt::to_string(value.boolean())
                                : "NULL"};
}

// Sorted by their texts first, so that rounding does not change the order.
std::vector<std::vector<Cell>> rows_of(const v1::TablePart& table,
                                       const std::vector<std::string>& columns) {
  std::vector<std::vector<Cell>> rows;
  for (const v1::Row& row : table.rows()) {
    std::vector<Cell>& cells = rows.emplace_back(1);
    for (const std::string& column : columns) {
      const auto place = std::ranges::find(table.columns(), column) - table.columns().begin();
      cells.push_back(cell_of(row.values(static_cast<int>(place))));
      cells[0].text += cells.back().text;
    }
  }
  std::ranges::sort(rows);
  return rows;
}

std::string text_of(const std::vector<Cell>& row) {
  std::string text;
  for (size_t i = 1; i < row.size(); ++i)
    text +=
        (row[i].text.empty() ? fmt::to_string(row[i].number) : row[i].text.substr(0, 250)) + " | ";
  return text;
}

// Sums of doubles depend on their order, and so does what is rounded from them.
bool is_near(const Cell& a, const Cell& b, const std::string& column, double median_error) {
  static const std::regex kRounded("saving_ns|stddev_ns|.*(Avg|StdDev).*|(base|new)_.*ns");
  static const std::regex kShare(".*share");
  const double apart = std::abs(a.number - b.number);
  static const std::regex kMedian(".*([Mm]ed ?\\(.*|median_ns)");
  if (a.text != b.text) return false;
  if (apart > 0 && apart <= median_error * a.number + 1 && median_error > 0 &&
      std::regex_match(column, kMedian))
    return true;
  return apart <= 1e-9 * std::abs(a.number) + 1e-12 ||
         (apart <= 1 && std::regex_match(column, kRounded)) ||
         (apart <= 1e-6 && std::regex_match(column, kShare));
}

}  // namespace

PlainAnswers::Statements PlainAnswers::derived_report(const std::string& filter) {
  v1::ReportRequest request;
  EXPECT_TRUE(google::protobuf::TextFormat::ParseFromString(filter, request.mutable_filter()));
  for (const fs::path& file : list_directory(kPlain / "sections"))
    request.add_sections(file.stem());
  for (const char* name : {"utilization", "start_up", "step_summary", "ranks", "collectives",
                           "hang", "notes", "call_sites", "cpu"})
    request.add_sections(name);
  Statements statements = report_statements(request);
  internal::Statement& rules = statements.emplace_back();
  rules.set_name("rules");
  rules.set_sql(
      "-- uses: rule_findings\nSELECT rule, rank, saving_ns::BIGINT AS saving_ns, start_ns, "
      "evidence, fix FROM rule_findings");
  for (const auto& [name, sql] :
       {std::pair(
            "suspects",
            "SELECT subject, process, stack, is_sampled, sum(calls)::BIGINT AS calls, "
            "sum(weight)::BIGINT AS weight FROM suspects WHERE stack IS NOT NULL GROUP BY ALL"),
        {"idle_samples", "SELECT process, cause, call, range, stack, samples FROM idle_samples"}}) {
    internal::Statement& statement = statements.emplace_back();
    statement.set_name(fmt::format("all_{}", name));
    statement.set_sql(fmt::format("-- uses: {}\n{}", name, sql));
  }
  return statements;
}

PlainAnswers::Statements PlainAnswers::plain_report(const std::string& filter) {
  Statements statements = derived_report(filter);
  stand_in_plain_sql(statements, "sections");
  if (filter.find("range") != std::string::npos) {
    const auto is_result = [](const internal::Statement& statement) {
      return !statement.is_setup();
    };
    statements.insert(std::ranges::find_if(statements, is_result),
                      setup_statement("chosen_calls", *read_file(kPlain / "chosen_calls.sql")));
  }
  return statements;
}

PlainAnswers::Statements PlainAnswers::plain_diff(const std::string& base,
                                                  const std::string& other) {
  Statements statements = diff_statements(base, other, 0.05);
  stand_in_plain_sql(statements, "diff");
  return statements;
}

PlainAnswers::Answers PlainAnswers::answer(const Statements& statements, DerivationSizes sizes,
                                           const std::vector<std::string>& sessions) {
  Answers answers;
  v1::TablePart* table = nullptr;
  QueryRunner(*store_, live_, limits_, sizes)
      .run(
          sessions, statements, [] { return false; },
          [&](const v1::TablePart& part) {
            if (!part.name().empty()) table = &answers[part.name()];
            table->MergeFrom(part);
          });
  return answers;
}

void PlainAnswers::expect_same(const Answers& expected, const Answers& found,
                               const std::string& ignored, double median_error) {
  ASSERT_EQ(expected.size(), found.size());
  const std::regex is_ignored(ignored);
  for (const auto& [name, table] : expected) {
    std::vector<std::string> columns;
    for (const std::string& column : table.columns()) {
      ASSERT_THAT(found.at(name).columns(), Contains(column));
      if (!std::regex_match(name + "." + column, is_ignored)) columns.push_back(column);
    }
    if (columns.empty()) continue;
    const auto wanted = rows_of(table, columns), got = rows_of(found.at(name), columns);
    EXPECT_EQ(wanted.size(), got.size()) << "rows of " << name;
    for (size_t row = 0; row < std::min(wanted.size(), got.size()); ++row) {
      size_t i = 0;
      while (i < columns.size() &&
             is_near(wanted[row][i + 1], got[row][i + 1], columns[i], median_error))
        ++i;
      if (i == columns.size()) continue;
      ADD_FAILURE() << name << "." << columns[i] << " differs:\n  wanted " << text_of(wanted[row])
                    << "\n  got    " << text_of(got[row]);
      break;
    }
  }
}

size_t PlainAnswers::kept_files() const {
  return list_directory(data_ / "cache/reports" / kSession).size();
}

}  // namespace kernwire::server
