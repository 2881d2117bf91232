#include "server/analysis/derived_tables.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <map>
#include <set>

#include "common/schema/notes.h"

namespace kernwire::server {
namespace {

using Scripts = std::map<std::string, std::string>;

std::string union_of_rules() {
  const Scripts rules = {
#include "rules.inc"
  };
  std::vector<std::string> selects;
  for (const auto& [name, sql] : rules) {
    selects.push_back(fmt::format("SELECT '{}' AS rule, * FROM (\n{})", name, sql));
  }
  return fmt::format("CREATE VIEW rule_findings AS {}", fmt::join(selects, " UNION ALL BY NAME "));
}

const Scripts kDefinitions = {
    {"incomplete_notes",
     "CREATE VIEW incomplete_notes AS FROM notes WHERE " + notes::makes_incomplete_sql()},
    {"rule_findings", union_of_rules()},
#include "tables.inc"

};

// The others assume one session, and may change.
const std::set<std::string> kPublic = {"counted_work", "gpu_work", "range_label", "step_work",
                                       "steps"};

// The words that stand where a table or a macro can. One too many costs only time.
std::vector<std::string> mentioned_names(std::string sql) {
  static const RE2 kCommentLine(R"((?m)^\s*--.*$)");
  static const RE2 kTable(R"((?:\b(?:from|join|describe|summarize|table|pivot|unpivot|show)\s|,|\()"
                          R"(')\s*(?:main\.)?"?(\w+))");
  static const RE2 kMacro(R"((\w+)\s*\()");
  RE2::GlobalReplace(&sql, kCommentLine, "");
  std::ranges::transform(sql, sql.begin(), [](unsigned char c) { return std::tolower(c); });
  std::vector<std::string> names;
  for (const RE2* pattern : {&kTable, &kMacro}) {
    re2::StringPiece rest(sql);
    for (re2::StringPiece name; RE2::FindAndConsume(&rest, *pattern, &name);) {
      names.emplace_back(name.data(), name.size());
      // The word may be a keyword that begins the next mention.
      if (pattern == &kTable) rest = re2::StringPiece(name.data(), name.size() + rest.size());
    }
  }
  return names;
}

class Script {
 public:
  void add(const internal::Statement& statement) {
    if (statement.is_setup()) defined_.insert(statement.name());
    for (const std::string& name : mentioned_names(statement.sql())) {
      if (statement.name().empty() && !kPublic.contains(name)) continue;
      const auto definition = kDefinitions.find(name);
      if (definition != kDefinitions.end() && !defined_.contains(name)) {
        add(setup_statement(name, definition->second));
      }
    }
    statements_.push_back(statement);
  }

  std::vector<internal::Statement> take() { return std::move(statements_); }

 private:
  std::set<std::string> defined_;
  std::vector<internal::Statement> statements_;
};

}  // namespace

internal::Statement setup_statement(const std::string& name, const std::string& sql) {
  internal::Statement statement;
  statement.set_name(name);
  statement.set_sql(sql);
  statement.set_is_setup(true);
  return statement;
}

std::vector<internal::Statement> with_derived_tables(
    const std::vector<internal::Statement>& statements) {
  Script script;
  for (const internal::Statement& statement : statements) script.add(statement);
  return script.take();
}

}  // namespace kernwire::server
