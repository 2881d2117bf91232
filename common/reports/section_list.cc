#include "common/reports/section_list.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/os/error.h"
#include "common/text/text.h"

namespace kernwire {

SectionList::SectionList(const std::map<std::string, std::string>& files) {
  for (const auto& [name, file] : files) sections_.push_back(parse_section(name, file));
  std::ranges::stable_sort(sections_, {}, [](const Section& section) {
    return section.offered_place.value_or(UINT32_MAX);
  });
}

const Section* SectionList::find(std::string_view name) const {
  const auto found = std::ranges::find(sections_, name, &Section::name);
  return found != sections_.end() ? &*found : nullptr;
}

const Section& SectionList::at(const std::string& name) const {
  if (const Section* section = find(name)) return *section;
  std::vector<std::string> names;
  names.reserve(sections_.size());
  for (const Section& section : sections_) names.push_back(section.name);
  std::ranges::sort(names);
  throw Error(ErrorCode::kInvalid,
              fmt::format("there is no section '{}'.{} The sections are: {}.", name.substr(0, 200),
                          suggestion(name, names), fmt::join(names, ", ")));
}

std::vector<const Section*> SectionList::default_report() const {
  std::vector<const Section*> chosen;
  for (const Section& section : sections_) {
    if (section.default_place) chosen.push_back(&section);
  }
  std::ranges::stable_sort(chosen, {}, &Section::default_place);
  return chosen;
}

}  // namespace kernwire
