#pragma once

#include <string>

#include "common/reports/section_list.h"

namespace kernwire::cli {

// A newer collector may have more, and those are printed as plain tables.
const SectionList& known_sections();

// For --help: each section's name, and what it answers.
std::string describe_sections();

}  // namespace kernwire::cli
