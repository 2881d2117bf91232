// A note is a diagnosis kept with the session. Its message gives the evidence and the fix, and
// says "may" of whatever we did not observe.
#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "common/schema/notes.h"

namespace kernwire::agent {

using schema::NoteKind;
using schema::Severity;

// `process` is 0 for the run as a whole.
v1::Note make_note(int64_t process, const NoteKind& kind, const std::string& message);

v1::Note dropped_records_note(const std::map<std::string, int64_t>& by_cause);
v1::Note lost_output_note();
v1::Note missed_process_note(int64_t pid);
v1::Note nested_run_note(int64_t pid);
v1::Note restarted_workers_note();
v1::Note clock_stepped_note(int64_t step);
v1::Note refused_process_note(int64_t pid, const std::string& reason);

}  // namespace kernwire::agent
