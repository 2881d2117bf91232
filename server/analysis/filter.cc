#include "server/analysis/filter.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <map>

#include "common/os/error.h"
#include "common/schema/views.h"
#include "common/text/text.h"
#include "server/analysis/derived_tables.h"

namespace kernwire::server {
namespace {

const std::map<std::string, std::string> kScripts = {
#include "filter_scripts.inc"
};

// They stand in for those of tables/, under a filter and under --step.
const std::map<std::string, std::string> kFilterTables = {
#include "filter_tables.inc"
};
const std::map<std::string, std::string> kStepTables = {
#include "step_tables.inc"
};

void refuse_nul(const std::string& text) {
  if (text.find('\0') == std::string::npos) return;
  throw Error(ErrorCode::kInvalid, "a filter holds a NUL character. Remove it.");
}

// A literal could hold a line that reads as one of our `-- uses:` comments.
std::string text_value(const std::string& text) {
  return fmt::format("decode(unhex('{}'))", hex(text));
}

// A name, and the patterns that it could be instead: see tables/pattern_fit.sql.
std::string name_variables(const std::string& variable, const std::string& name) {
  refuse_nul(name);
  std::string sql = fmt::format("SET VARIABLE {} = {};", variable, text_value(name));
  const auto set_if_valid = [&](const char* suffix, const std::string& pattern) {
    if (!RE2(pattern, RE2::Quiet).ok()) return;
    sql += fmt::format("SET VARIABLE {}_{} = {};", variable, suffix, text_value(pattern));
  };
  set_if_valid("regex", name);
  std::string glob = RE2::QuoteMeta(name);
  if (RE2::GlobalReplace(&glob, R"(\\\*)", ".*") > 0) set_if_valid("glob", "^" + glob + "$");
  return sql;
}

void check(const v1::ReportFilter& filter) {
  refuse_nul(filter.kernel());
  if (filter.has_from_ns() && filter.has_until_ns() && filter.until_ns() <= filter.from_ns()) {
    throw Error(ErrorCode::kInvalid,
                "the time window is empty. --until must be later than --from: both count from the "
                "session's start.");
  }
  if (const RE2 pattern(filter.kernel(), RE2::Quiet); !pattern.ok()) {
    throw Error(ErrorCode::kInvalid,
                "--kernel is not a regular expression: " + pattern.error() +
                    ". Put \\ before any of ()[]*+? that is part of the name.");
  }
}

std::vector<internal::Statement> step_definitions(const std::string& step) {
  if (step.empty()) return {};
  std::vector<internal::Statement> statements = {
      setup_statement("step_variables", name_variables("step", step))};
  for (const auto& [name, sql] : kStepTables) statements.push_back(stand_in(name, sql));
  return statements;
}

internal::Statement script(const std::string& name) {
  return setup_statement(name, kScripts.at(name));
}

}  // namespace

std::vector<internal::Statement> step_statements(const std::string& step) {
  std::vector<internal::Statement> statements = step_definitions(step);
  if (!step.empty()) statements.push_back(script("check_step"));
  return statements;
}

std::vector<internal::Statement> common_step_statements(const std::string& step) {
  std::vector<internal::Statement> statements = step_statements(step);
  if (!step.empty()) statements.push_back(script("check_each_step"));
  return statements;
}

std::vector<internal::Statement> filter_statements(const v1::ReportFilter& filter) {
  check(filter);
  std::string variables;
  const auto set = [&variables](const char* name, const auto& value) {
    variables += fmt::format("SET VARIABLE {} = {};", name, value);
  };
  if (filter.has_from_ns()) set("from_ns", fmt::format("({})::BIGINT", filter.from_ns()));
  if (filter.has_until_ns()) set("until_ns", fmt::format("({})::BIGINT", filter.until_ns()));
  if (!filter.range().empty()) variables += name_variables("range", filter.range());
  if (!filter.kernel().empty()) set("kernel", text_value(filter.kernel()));
  if (!filter.devices().empty()) {
    set("devices", fmt::format("[{}]", fmt::join(filter.devices(), ", ")));
  }
  std::vector<std::string> ranks;
  for (const v1::RankRange& range : filter.ranks()) {
    ranks.push_back(fmt::format("[{}, {}]", range.first(), range.last()));
  }
  if (!ranks.empty()) set("ranks", fmt::format("[{}]", fmt::join(ranks, ", ")));
  std::vector<internal::Statement> statements = step_statements(filter.step());
  if (variables.empty()) return statements;
  // Before any table that reads them is made.
  statements.insert(statements.begin(),
                    setup_statement("variables", variables + "SET VARIABLE is_filtered = true"));
  internal::Statement chosen = stand_in("chosen", kScripts.at("chosen"));
  chosen.set_role(internal::Statement::FILTER);
  statements.insert(statements.end(),
                    {setup_statement("is_chosen", kScripts.at("narrow") + schema::filter_views()),
                     script("check"), chosen});
  for (const auto& [name, sql] : kFilterTables) statements.push_back(stand_in(name, sql));
  if (!filter.range().empty())
    statements.push_back(stand_in("chosen_calls", kScripts.at("chosen_calls")));
  return statements;
}

}  // namespace kernwire::server
