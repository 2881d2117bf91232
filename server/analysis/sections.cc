#include "server/analysis/sections.h"

namespace kernwire::server {

const SectionList& all_sections() {
  static const SectionList kSections({
#include "sections.inc"
  });
  return kSections;
}

}  // namespace kernwire::server
