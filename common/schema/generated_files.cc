#include "common/schema/generated_files.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/os/error.h"
#include "common/schema/notes.h"
#include "common/schema/stored_tables.h"
#include "common/schema/views.h"

namespace kernwire::schema {
namespace {

std::string_view type_in_words(Type type) {
  switch (type) {
    case Type::kInteger:
      return "";
    case Type::kReal:
      return "double";
    case Type::kBoolean:
      return "boolean";
    case Type::kText:
      return "text";
    case Type::kTimestamp:
      return "timestamp";
    case Type::kTextMap:
      return "map";
  }
  return {};
}

std::string describe(const Column& column) {
  const std::string_view type = type_in_words(column.type);
  if (type.empty() && column.doc.empty()) return fmt::format("`{}`", column.name);
  return fmt::format("`{}` ({}{}{})", column.name, type,
                     type.empty() || column.doc.empty() ? "" : ": ", column.doc);
}

std::string tables_of(Group group) {
  std::string text = "\n| Table | Each row is | Columns |\n|---|---|---|\n";
  for (const Table& table : public_tables()) {
    if (table.group != group) continue;
    std::vector<std::string> columns;
    columns.reserve(table.columns.size());
    for (const Column& column : table.columns) columns.push_back(describe(column));
    text += fmt::format("| `{}` | {} | {} |\n", table.name, table.doc, fmt::join(columns, ", "));
  }
  return text + "\n";
}

std::string names_of(StoredTable::Kind kind) {
  std::vector<std::string> names;
  for (const StoredTable& table : stored_tables()) {
    if (table.kind == kind) names.push_back(table.name);
  }
  return fmt::format("`{}`", fmt::join(names, "`, `"));
}

std::string kinds_of_stored_tables() {
  using enum StoredTable::Kind;
  return fmt::format(
      "\n| Tables | Rows |\n|---|---|\n"
      "| {} | Records, in order of process and time. Times are aligned, and count from the "
      "session's start |\n"
      "| {} | What the records' ids stand for, in place of text. An id is unique among the files "
      "that count |\n"
      "| {} | Facts. Of several about one thing, the highest `version` holds |\n\n",
      names_of(kRecords), names_of(kDictionary), names_of(kFacts));
}

std::string notes_of(Topic topic) {
  std::string rows;
  const bool has_fixes = std::ranges::any_of(notes::all(), [topic](const NoteKind& kind) {
    return kind.topic == topic && !kind.fix.empty();
  });
  for (const NoteKind& kind : notes::all()) {
    if (kind.topic != topic) continue;
    std::vector<const char*> severities(kind.severities.size());
    std::ranges::transform(kind.severities, severities.begin(), severity_name);
    rows += fmt::format("| `{}` | {} | {} |", kind.code, fmt::join(severities, ", "), kind.cause);
    rows += has_fixes ? fmt::format(" {} |\n", kind.fix) : "\n";
  }
  return (has_fixes ? "\n| Note | Severity | Cause | Fix |\n|---|---|---|---|\n"
                    : "\n| Note | Severity | Cause |\n|---|---|---|\n") +
         rows + "\n";
}

std::string notes_of_incomplete_sessions() {
  std::string text = "\n- Any error\n";
  for (const NoteKind& kind : notes::all()) {
    if (kind.incomplete == When::kNever || kind.severities == std::vector{Severity::kError})
      continue;
    text += fmt::format("- `{}`{}\n", kind.code,
                        kind.incomplete == When::kAlways       ? ""
                        : kind.incomplete == When::kOfAProcess ? ", if it is about one process"
                                                               : ", if it is about the whole run");
  }
  return text + "\n";
}

}  // namespace

std::vector<GeneratedPart> generated_parts() {
  return {
      {"deploy/trino/tables.sql", "stored tables", trino_stored_tables()},
      {"deploy/trino/tables.sql", "views", trino_views()},
      {"docs/diff.md", "notes", notes_of(Topic::kComparison)},
      {"docs/formats.md", "stored tables", kinds_of_stored_tables()},
      {"docs/sql-tables.md", "GPU work", tables_of(Group::kGpuWork)},
      {"docs/sql-tables.md", "host activity", tables_of(Group::kHostActivity)},
      {"docs/sql-tables.md", "run", tables_of(Group::kRun)},
      {"docs/sql-tables.md", "losses", tables_of(Group::kLosses)},
      {"docs/sql-tables.md", "measurements", tables_of(Group::kMeasurements)},
      {"docs/troubleshooting.md", "not started", notes_of(Topic::kNotStarted)},
      {"docs/troubleshooting.md", "no kernels", notes_of(Topic::kNoKernels)},
      {"docs/troubleshooting.md", "missing data", notes_of(Topic::kMissingData)},
      {"docs/troubleshooting.md", "other notes", notes_of(Topic::kOther)},
      {"docs/troubleshooting.md", "incomplete", notes_of_incomplete_sessions()},
  };
}

std::string with_part(std::string contents, const GeneratedPart& part) {
  const std::string opening = "BEGIN generated " + part.name;
  const size_t begin = contents.find('\n', contents.find(opening));
  const size_t closing = contents.find("END generated", begin);
  if (closing == std::string::npos) {
    throw Error(ErrorCode::kInvalid,
                fmt::format("{} needs a comment line with `{}`, and a later one with `END "
                            "generated`. Put them back.",
                            part.file, opening));
  }
  return contents.replace(begin + 1, contents.rfind('\n', closing) - begin, part.text);
}

}  // namespace kernwire::schema
