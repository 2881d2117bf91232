// section-reference check|rewrite ROOT: holds the tables in docs/reports.md against the headers of
// the sections.

#include <fmt/format.h>

#include <fstream>

#include "common/os/error.h"
#include "common/os/files.h"
#include "common/reports/section_list.h"

namespace kernwire {
namespace {

SectionList read_sections(const fs::path& folder) {
  std::map<std::string, std::string> files;
  for (const fs::path& path : list_directory(folder)) {
    if (path.extension() == ".sql") files[path.stem()] = read_file(path).value_or("");
  }
  return SectionList(files);
}

std::string linked_name(const Section& section) {
  const std::string name = "`" + section.name + "`";
  return section.manual.empty() ? name : fmt::format("[{}]({})", name, section.manual);
}

std::string list_answers(const SectionList& sections) {
  std::string text = "| Section | Answers | In the default report |\n|---|---|---|\n";
  for (const Section& section : sections.all()) {
    const char* in_default = section.rows_at_a_glance ? "Yes"
                             : section.default_place  ? "As JSON or CSV"
                                                      : "";
    text += fmt::format("| {} | {} | {} |\n", linked_name(section), section.answers, in_default);
  }
  return text;
}

std::string list_worst_rows(const SectionList& sections) {
  std::string text = "| Section | Keeps |\n|---|---|\n";
  for (const Section& section : sections.all()) {
    if (section.is_never_cut) text += fmt::format("| `{}` | Every row |\n", section.name);
    if (!section.keeps.empty()) text += fmt::format("| `{}` | {} |\n", section.name, section.keeps);
  }
  return text;
}

// The table is the paragraph that begins with the same line.
void replace_table(std::string& page, const std::string& table) {
  const std::string head = table.substr(0, table.find('\n') + 1);
  const size_t start = page.find(head);
  if (start == std::string::npos)
    throw Error(ErrorCode::kInvalid, "docs/reports.md has no table that begins with " + head);
  page.replace(start, page.find("\n\n", start) + 1 - start, table);
}

bool is_current(const fs::path& root, bool rewrites) {
  const SectionList sections = read_sections(root / "server/analysis/sections");
  const fs::path path = root / "docs/reports.md";
  const std::string before = read_file(path).value_or("");
  std::string after = before;
  replace_table(after, list_answers(sections));
  replace_table(after, list_worst_rows(sections));
  if (after == before) return true;
  if (!rewrites) {
    fmt::print(
        "docs/reports.md differs from the headers in server/analysis/sections/. Run "
        "`scripts/build section-docs` to rewrite its tables.\n");
    return false;
  }
  if (!(std::ofstream(path) << after << std::flush)) throw_errno("cannot write docs/reports.md");
  return true;
}

}  // namespace
}  // namespace kernwire

int main(int argc, char** argv) try {
  const std::string_view action = argc == 3 ? argv[1] : "";
  if (action != "check" && action != "rewrite") {
    fmt::print(stderr, "usage: section-reference check|rewrite ROOT\n");
    return 2;
  }
  return kernwire::is_current(argv[2], action == "rewrite") ? 0 : 1;
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
