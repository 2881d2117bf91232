#include "server/timeline/search.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <map>

#include "common/os/error.h"
#include "common/schema/table.h"
#include "common/text/text.h"
#include "server/timeline/track_key.h"

namespace kernwire::timeline {
namespace {

constexpr size_t kMaxTextBytes = 64 << 10;
// What a `*` stands for in a report's name for many ranges: a number or an id.
constexpr std::string_view kId = R"(([[:alnum:]-]*\d[[:alnum:]-]*|[[:xdigit:]-]{8,}|\*))";

std::string is_range_named(const std::string& label) {
  if (label.find('*') == std::string::npos) return "range_label(name) = " + literal(label);
  std::string pattern;
  for (const char letter : label)
    pattern += letter == '*' ? std::string(kId) : RE2::QuoteMeta(std::string(1, letter));
  return fmt::format("regexp_full_match(range_label(name), {})", literal(pattern));
}

std::string has_text(const v1::TimelineSearchRequest& request) {
  const std::string text = literal(request.text());
  if (!request.exact())
    return fmt::format("contains(lower(name), lower({0})) OR contains(lower(label), lower({0}))",
                       text);
  return fmt::format("name = {0} OR label = {0} OR (category = 'range' AND {1})", text,
                     is_range_named(request.text()));
}

std::string value_of(const std::string& column) {
  const auto has_it = [&column](const schema::Table& table) {
    return table.timeline && !table.timeline->category.empty() && table.column(column) != nullptr;
  };
  if (column == "block_size") return "(block_x::DOUBLE * block_y * block_z)";
  if (column == "label" || column == "category" ||
      std::ranges::any_of(schema::public_tables(), has_it))
    return fmt::format("\"{}\"", column);
  throw Error(ErrorCode::kInvalid, "a search's `where` names a column that no event has.");
}

}  // namespace

// In hexadecimal, since a name may hold NULs, and words that would be taken for tables.
std::string literal(const std::string& text) {
  if (text.size() > kMaxTextBytes)
    throw Error(ErrorCode::kInvalid, "the name is longer than the limit of 64 KiB.");
  return fmt::format("decode(unhex('{}'))", hex(text));
}

std::string match_condition(const v1::TimelineSearchRequest& request) {
  std::vector<std::string> tests = {"true"};
  if (!request.text().empty()) tests.push_back(has_text(request));
  if (!request.kinds().empty()) {
    std::vector<std::string> kinds;
    std::ranges::transform(request.kinds(), std::back_inserter(kinds), literal);
    tests.push_back(fmt::format("track_kind IN ({})", fmt::join(kinds, ", ")));
  }
  if (!request.processes().empty())
    tests.push_back(fmt::format("process IN ({})", fmt::join(request.processes(), ", ")));
  for (const auto& [column, value] : request.where()) {
    tests.push_back(value.empty() ? fmt::format("coalesce({}::VARCHAR, '') = ''", value_of(column))
                                  : fmt::format("{0} = cast_to_type({1}, {0})", value_of(column),
                                                literal(value)));
  }
  if (request.has_window_from_ns()) {
    tests.push_back(fmt::format(
        "start_ns >= {0} OR (category = 'range' AND coalesce(start_ns + duration_ns > {0}, true))",
        request.window_from_ns()));
  }
  if (request.has_window_until_ns())
    tests.push_back(fmt::format("start_ns < {}", request.window_until_ns()));
  return fmt::format("({})", fmt::join(tests, ") AND ("));
}

bool may_match(const v1::TimelineSearchRequest& request, const internal::IndexRun& run) {
  const TrackKey key = TrackKey::parse(run.track()).value_or(TrackKey());
  const auto allows = [](const auto& list, const auto& value) {
    return list.empty() || std::ranges::count(list, value) > 0;
  };
  if (const auto given = request.where().find("start_ns"); given != request.where().end()) {
    const int64_t start = parse_integer(given->second).value_or(run.first_start_ns());
    if (start < run.first_start_ns() || start > run.last_start_ns()) return false;
  }
  return !key.is_curve() && allows(request.kinds(), key.kind) &&
         allows(request.processes(), run.process());
}

}  // namespace kernwire::timeline
