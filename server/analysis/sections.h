#pragma once

#include "common/reports/section_list.h"

namespace kernwire::server {

const SectionList& all_sections();

}  // namespace kernwire::server
