#include "common/schema/note.h"

#include <algorithm>

namespace kernwire::schema {

const char* severity_name(Severity severity) {
  return severity == Severity::kError     ? "error"
         : severity == Severity::kWarning ? "warning"
                                          : "info";
}

NoteKind NoteKind::as(Severity severity) const {
  NoteKind kind = *this;
  if (std::ranges::count(severities, severity) > 0) kind.severities = {severity};
  return kind;
}

v1::Note NoteKind::make(std::string_view message) const {
  v1::Note note;
  note.set_severity(severity_name(severities.front()));
  note.set_code(std::string(code));
  note.set_message(std::string(message));
  return note;
}

bool NoteKind::is_among(const std::vector<v1::Note>& notes) const {
  return std::ranges::any_of(notes, [this](const v1::Note& note) { return matches(note); });
}

}  // namespace kernwire::schema
