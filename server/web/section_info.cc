#include "server/web/section_info.h"

#include "server/analysis/sections.h"

namespace kernwire::web {

v1::SectionList describe_sections() {
  v1::SectionList list;
  for (const Section& section : server::all_sections().all()) {
    v1::SectionInfo& info = *list.add_sections();
    info.set_name(section.name);
    info.set_title(section.title);
    info.set_answers(section.answers);
    info.set_empty(section.empty);
    info.set_offered(section.offered_place.has_value());
    info.mutable_timeline()->Add(section.timeline.begin(), section.timeline.end());
    for (const Section::Column& column : section.columns) {
      v1::SectionColumn& described = *info.add_columns();
      described.set_name(column.name);
      described.set_unit(std::string(name_of(column.unit)));
      described.set_heading(column.heading);
      described.set_is_optional(column.is_optional);
    }
  }
  return list;
}

}  // namespace kernwire::web
