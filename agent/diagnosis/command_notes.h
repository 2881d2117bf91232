// Diagnoses that come from reading the command, and the script that it names.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "agent/diagnosis/notes.h"
#include "agent/host/inspector.h"

namespace kernwire::agent {

struct MissingLibraries {
  std::string program;
  std::vector<std::string> libraries;
};

// For a run that exited as the dynamic loader does when it can't find a library.
std::optional<MissingLibraries> find_missing_libraries(const SpawnOptions& program,
                                                       const Inspector& inspector);
v1::Note missing_library_note(const MissingLibraries& missing);

// For a run in which no probe loaded: whether the command goes through something that would keep
// the probe from the real program.
std::optional<v1::Note> hidden_program_note(const SpawnOptions& program);

// For a run that has kernels: a note if its launcher may also have started tasks on other hosts.
std::optional<v1::Note> partial_launcher_note(const SpawnOptions& program);

}  // namespace kernwire::agent
