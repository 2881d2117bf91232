#pragma once

#include <string>

#include "common/reports/section_list.h"

namespace kernwire::cli {

// The sections that this CLI was built with. A newer collector may have more, which are printed as
// plain tables.
const SectionList& known_sections();

// For --help: each section's name, and what it answers.
std::string describe_sections();

}  // namespace kernwire::cli
