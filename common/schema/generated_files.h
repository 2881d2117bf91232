// The parts of committed files that follow from the declarations. In its file, a part lies between
// a comment line that holds `BEGIN generated NAME` and one that holds `END generated`.
#pragma once

#include <string>
#include <vector>

namespace kernwire::schema {

struct GeneratedPart {
  std::string file;  // from the repository's root
  std::string name;
  std::string text;
};

std::vector<GeneratedPart> generated_parts();

// `contents` with the part's text in its place. Throws Error if it has no such place.
std::string with_part(std::string contents, const GeneratedPart& part);

}  // namespace kernwire::schema
