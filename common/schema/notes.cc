#include "common/schema/notes.h"

#include <fmt/format.h>

#include <algorithm>

namespace kernwire::notes {
namespace {

std::deque<NoteKind>& declared() {
  static std::deque<NoteKind> kinds;
  return kinds;
}

// A newer Kernwire's note may be unknown here. Then every test of it is false.
template <typename Test>
bool holds_of_kind(const v1::Note& note, const Test& test) {
  return std::ranges::any_of(all(), [&](const NoteKind& kind) {
    return kind.topic != Topic::kComparison && kind.matches(note) && test(kind);
  });
}

bool applies(When when, const v1::Note& note) {
  return when == kAlways || when == (note.has_process() ? kOfAProcess : kOfTheRun);
}

}  // namespace

const NoteKind& declare(NoteKind kind) {
  return declared().emplace_back(std::move(kind));
}

const std::deque<NoteKind>& all() {
  return declared();
}

bool is_error(const v1::Note& note) {
  return note.severity() == severity_name(kError);
}

bool makes_incomplete(const v1::Note& note) {
  return is_error(note) ||
         holds_of_kind(note, [&](const NoteKind& kind) { return applies(kind.incomplete, note); });
}

std::string makes_incomplete_sql() {
  std::string sql = fmt::format("severity = '{}'", severity_name(kError));
  for (const NoteKind& kind : all()) {
    if (kind.incomplete == kNever) continue;
    sql += fmt::format(" OR code = '{}'", kind.code);
    if (kind.incomplete != kAlways)
      sql += kind.incomplete == kOfAProcess ? " AND process IS NOT NULL" : " AND process IS NULL";
  }
  return sql;
}

bool says_not_started(const v1::Note& note) {
  return holds_of_kind(note, [&](const NoteKind& kind) { return applies(kind.not_started, note); });
}

bool explains_legacy_log(const v1::Note& note) {
  return makes_incomplete(note) ||
         holds_of_kind(note, [](const NoteKind& kind) { return kind.explains_legacy_log; });
}

}  // namespace kernwire::notes
