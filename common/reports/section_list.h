#pragma once

#include <map>

#include "common/reports/section.h"

namespace kernwire {

// The sections that a program was built with.
class SectionList {
 public:
  // Takes each file's contents by its name. Throws Error for a header that is wrong.
  explicit SectionList(const std::map<std::string, std::string>& files);

  // Null if there is none.
  const Section* find(std::string_view name) const;
  // Throws Error, which lists the names, if there is none.
  const Section& at(const std::string& name) const;

  // Those that are offered come first, in their order, and then the others by name.
  const std::vector<Section>& all() const { return sections_; }
  // In their order.
  std::vector<const Section*> default_report() const;

 private:
  std::vector<Section> sections_;
};

}  // namespace kernwire
