#include "server/analysis/derived_tables.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <map>
#include <set>

#include "common/os/error.h"
#include "common/schema/notes.h"
#include "common/text/text.h"
#include "server/analysis/summaries.h"

namespace kernwire::server {
namespace {

using internal::Statement;
using Names = std::vector<std::string>;
using Scripts = std::map<std::string, std::string>;

const std::string kSummaryPrefix = "derived.";
const std::string kGivenPrefix = "given.";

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

const Scripts kTables = {
    {"incomplete_notes",
     "CREATE VIEW incomplete_notes AS FROM notes WHERE " + notes::makes_incomplete_sql()},
    {"rule_findings", union_of_rules()},
#include "tables.inc"

};

const Scripts kGivens = {
#include "givens.inc"
};

Names declared_uses(const std::string& sql) {
  static const RE2 kUses(R"((?m)^-- uses: (.*)$)");
  Names names;
  re2::StringPiece rest(sql);
  for (std::string list; RE2::FindAndConsume(&rest, kUses, &list);) {
    std::erase(list, ' ');
    std::ranges::move(split(list, ','), std::back_inserter(names));
  }
  return names;
}

// A shared table's script is skipped unless its own condition holds, and that of its reader.
std::string condition_of(const std::string& sql, const std::string& readers) {
  static const RE2 kOnlyIf(R"((?m)^-- only_if: (.*)$)");
  std::string own;
  if (!RE2::PartialMatch(sql, kOnlyIf, &own)) return readers;
  return readers.empty() ? own : fmt::format("({}) AND ({})", readers, own);
}

// The shared tables that users may query, and that this SQL mentions. The other shared tables
// assume one session, and may change. A false match costs only time.
Names public_tables_in(const std::string& sql) {
  Names names;
  for (const char* name : {"counted_work", "gpu_work", "range_label", "step_work", "steps"}) {
    if (RE2::PartialMatch(sql, RE2(fmt::format(R"((?i)\b{}\b)", name)))) names.emplace_back(name);
  }
  return names;
}

Names uses_of(const Statement& statement) {
  return statement.name().empty() ? public_tables_in(statement.sql())
                                  : declared_uses(statement.sql());
}

// Null for any other name.
const SummaryKind* summary_named(const std::string& name) {
  if (!name.starts_with(kSummaryPrefix)) return nullptr;
  const auto found = summary_kinds().find(name.substr(kSummaryPrefix.size()));
  return found == summary_kinds().end() ? nullptr : &found->second;
}

bool is_of_slices(const std::string& name) {
  const SummaryKind* summary = summary_named(name);
  return summary != nullptr && summary->scope != SummaryKind::kPiece;
}

class Plan {
 public:
  explicit Plan(const std::vector<Statement>& statements) {
    for (const Statement& statement : statements) {
      if (statement.is_setup()) stand_ins_[statement.name()] = statement;
    }
    for (const Statement& statement : statements) {
      if (statement.is_stand_in()) continue;
      for (const std::string& name : closure_of(uses_of(statement))) {
        const SummaryKind* summary = summary_named(name);
        if (summary != nullptr &&
            (statement.only_if().empty() || summary->scope != SummaryKind::kCostlySlice))
          wanted_.insert(name);
      }
    }
  }

  void add(const Statement& statement) {
    if (statement.is_stand_in() || (statement.is_setup() && made_.contains(statement.name())))
      return;
    const std::set<std::string> certain = made_;
    condition_ = statement.only_if();
    if (statement.is_setup()) {
      make(statement.name());
    } else {
      for (const std::string& name : uses_of(statement)) make(name);
      statements_.push_back(statement);
    }
    // A table made under a condition may have been skipped, so later statements define it again.
    // The engine still makes it only once.
    if (!condition_.empty()) made_ = certain;
  }

  // Keeps these summaries, and makes a table only of those that other summaries need.
  void keep(const std::set<std::string>& summaries) {
    wanted_ = summaries;
    for (const std::string& name : summaries) {
      for (const std::string& used : closure_of(needs_of(name))) read_.insert(used);
    }
    is_keeping_ = true;
    for (const std::string& name : summaries) make(name);
  }

  const std::set<std::string>& wanted() const { return wanted_; }
  std::vector<Statement> take() { return std::move(statements_); }

 private:
  Statement definition_of(const std::string& name) const {
    if (const auto found = stand_ins_.find(name); found != stand_ins_.end()) return found->second;
    if (const auto found = kTables.find(name); found != kTables.end())
      return setup_statement(name, found->second);
    if (!name.starts_with(kGivenPrefix))
      throw Error(ErrorCode::kInternal, "our SQL uses " + name + ", which nothing defines.");
    Statement given = setup_statement(name, kGivens.at(name.substr(kGivenPrefix.size())));
    given.set_role(Statement::GIVEN);
    return given;
  }

  const Names& needs_of(const std::string& name) {
    const auto [entry, is_new] = needs_.try_emplace(name);
    if (!is_new) return entry->second;
    const SummaryKind* summary = summary_named(name);
    if (summary == nullptr) return entry->second = declared_uses(definition_of(name).sql());
    if (!name.ends_with("census")) entry->second.push_back(kSummaryPrefix + "census");
    if (is_of_slices(name) && stand_ins_.contains("chosen")) entry->second.emplace_back("chosen");
    for (const std::string& given : summary->givens) entry->second.push_back(kGivenPrefix + given);
    return entry->second;
  }

  std::set<std::string> closure_of(Names names) {
    std::set<std::string> all;
    while (!names.empty()) {
      const std::string name = std::move(names.back());
      names.pop_back();
      if (all.insert(name).second) std::ranges::copy(needs_of(name), std::back_inserter(names));
    }
    return all;
  }

  void make(const std::string& name) {
    if (made_.contains(name)) return;
    under_way_.insert(name);
    for (const std::string& used : needs_of(name)) make(used);
    if (summary_named(name) != nullptr) {
      make_summaries(name);
    } else {
      Statement& statement = statements_.emplace_back(definition_of(name));
      statement.set_only_if(condition_of(statement.sql(), condition_));
      made_.insert(name);
    }
    under_way_.erase(name);
  }

  // Reading records is most of the cost, so each pass over them makes all that it can.
  void make_summaries(const std::string& first) {
    const auto takes_a_pass = [&](const std::string& name) {
      return under_way_.contains(name) ||
             (!made_.contains(name) &&
              (is_of_slices(first) ? is_of_slices(name) : summary_named(name) != nullptr));
    };
    Names pass = {first};
    for (const std::string& other : wanted_) {
      if (other == first || made_.contains(other) || is_of_slices(other) != is_of_slices(first) ||
          std::ranges::any_of(closure_of(needs_of(other)), takes_a_pass)) {
        continue;
      }
      pass.push_back(other);
    }
    for (const std::string& name : pass) {
      for (const std::string& used : needs_of(name)) make(used);
    }
    Statement& statement = statements_.emplace_back();
    statement.set_is_setup(true);
    statement.set_role(Statement::SUMMARIES);
    statement.set_only_if(condition_);
    for (const std::string& name : pass) {
      made_.insert(name);
      const std::string summary = name.substr(kSummaryPrefix.size());
      is_keeping_ && !read_.contains(name) ? statement.add_kept_only(summary)
                                           : statement.add_summaries(summary);
    }
    statement.set_name(fmt::to_string(fmt::join(pass, " ")));
  }

  std::map<std::string, Statement> stand_ins_;
  std::map<std::string, Names> needs_;
  std::set<std::string> wanted_, made_, under_way_, read_;
  std::string condition_;
  bool is_keeping_ = false;
  std::vector<Statement> statements_;
};

}  // namespace

Statement setup_statement(const std::string& name, const std::string& sql) {
  Statement statement;
  statement.set_name(name);
  statement.set_sql(sql);
  statement.set_is_setup(true);
  return statement;
}

Statement stand_in(const std::string& name, const std::string& sql) {
  Statement statement = setup_statement(name, sql);
  statement.set_is_stand_in(true);
  return statement;
}

std::vector<Statement> with_derived_tables(const std::vector<Statement>& statements) {
  Plan plan(statements);
  for (const Statement& statement : statements) plan.add(statement);
  return plan.take();
}

std::vector<Statement> preparation_for(const std::vector<Statement>& statements) {
  Plan plan(statements);
  std::set<std::string> summaries = plan.wanted();
  for (const auto& [name, kind] : summary_kinds()) {
    if (statements.empty() && kind.scope != SummaryKind::kRareSlice)
      summaries.insert(kSummaryPrefix + name);
  }
  plan.keep(summaries);
  return plan.take();
}

}  // namespace kernwire::server
