#include "server/reports/filter.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <map>

#include "common/error.h"
#include "common/sql_text.h"
#include "server/reports/derived_tables.h"

namespace kernwire::server {
namespace {

const std::map<std::string, std::string> kScripts = {
#include "filter_scripts.inc"
};

void check(const v1::ReportFilter& filter) {
  for (const std::string* text : {&filter.range(), &filter.kernel(), &filter.step()}) {
    if (text->find('\0') == std::string::npos) continue;
    throw Error(ErrorCode::kInvalid, "a filter holds a NUL character. Remove it.");
  }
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

}  // namespace

std::vector<internal::Statement> filter_statements(const v1::ReportFilter& filter) {
  check(filter);
  std::string variables;
  const auto set = [&variables](const char* name, const auto& value) {
    variables += fmt::format("SET VARIABLE {} = {};", name, value);
  };
  if (filter.has_from_ns()) set("from_ns", fmt::format("({})::BIGINT", filter.from_ns()));
  if (filter.has_until_ns()) set("until_ns", fmt::format("({})::BIGINT", filter.until_ns()));
  if (!filter.range().empty()) set("range", sql_text(filter.range()));
  if (!filter.kernel().empty()) set("kernel", sql_text(filter.kernel()));
  if (!filter.step().empty()) set("step", sql_text(filter.step()));
  if (!filter.devices().empty()) {
    set("devices", fmt::format("[{}]", fmt::join(filter.devices(), ", ")));
  }
  std::vector<std::string> ranks;
  for (const v1::RankRange& range : filter.ranks()) {
    ranks.push_back(fmt::format("[{}, {}]", range.first(), range.last()));
  }
  if (!ranks.empty()) set("ranks", fmt::format("[{}]", fmt::join(ranks, ", ")));
  if (variables.empty()) return {};
  return {setup_statement("variables", variables),
          setup_statement("is_chosen", kScripts.at("narrow")),
          setup_statement("check", kScripts.at("check"))};
}

}  // namespace kernwire::server
