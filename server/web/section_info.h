#pragma once

#include "kernwire/v1/web.pb.h"

namespace kernwire::web {

// What the page needs to show any section.
v1::SectionList describe_sections();

}  // namespace kernwire::web
