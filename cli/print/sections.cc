#include "cli/print/sections.h"

#include <fmt/format.h>

namespace kernwire::cli {

const SectionList& known_sections() {
  static const SectionList kSections({
#include "sections.inc"
  });
  return kSections;
}

std::string describe_sections() {
  std::string text = "Sections:";
  for (const Section& section : known_sections().all())
    text += fmt::format("\n  {:27} {}", section.name, section.answers);
  return text;
}

}  // namespace kernwire::cli
