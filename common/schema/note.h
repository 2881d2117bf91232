// What the declaration of a note says. The declarations are in notes.h.
#pragma once

#include <string_view>
#include <vector>

#include "kernwire/v1/batch.pb.h"

namespace kernwire::schema {

enum class Severity { kError, kWarning, kInfo };

// As in v1::Note.
const char* severity_name(Severity severity);

// When a property of a note holds. Some notes mean one thing for a process, and another for the
// whole run.
enum class When { kNever, kAlways, kOfAProcess, kOfTheRun };

// Which table of the manual lists the note. kComparison is for the notes of `diff`, which belong to
// no session.
enum class Topic { kNotStarted, kNoKernels, kMissingData, kOther, kComparison };

struct NoteKind {
  std::string_view code;
  std::vector<Severity> severities;  // all that it can have; make() gives the first
  Topic topic;
  When incomplete = When::kNever;    // marks the session incomplete, as any error does
  When not_started = When::kNever;   // says that the program never ran
  bool explains_legacy_log = false;  // tells why a legacy log lacks rows, or is not as asked
  std::string_view cause;
  std::string_view fix;

  // A copy with another of its severities. A severity that it does not declare is ignored.
  NoteKind as(Severity severity) const;
  // A note on the whole run.
  v1::Note make(std::string_view message) const;
  bool matches(const v1::Note& note) const { return note.code() == code; }
  bool is_among(const std::vector<v1::Note>& notes) const;
};

}  // namespace kernwire::schema
