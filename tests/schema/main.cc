// schema-tool check|rewrite ROOT: holds the committed files against the declarations.
#include <fmt/format.h>

#include <fstream>

#include "common/os/error.h"
#include "common/os/files.h"
#include "common/schema/generated_files.h"

namespace kernwire::schema {
namespace {

// Returns whether every file is current now.
bool visit_files(const fs::path& root, bool rewrites) {
  bool are_current = true;
  for (const GeneratedPart& part : generated_parts()) {
    const fs::path path = root / part.file;
    const std::string before = read_file(path).value_or("");
    const std::string after = with_part(before, part);
    if (after == before) continue;
    if (rewrites) {
      if (!(std::ofstream(path) << after << std::flush)) throw_errno("cannot write " + part.file);
      fmt::print("{}: rewrote the part '{}'.\n", part.file, part.name);
    } else {
      fmt::print(
          "{}: the part '{}' differs from common/schema/. Change the declaration there, and "
          "run `scripts/build schema-files` to rewrite the file.\n",
          part.file, part.name);
      are_current = false;
    }
  }
  return are_current;
}

}  // namespace
}  // namespace kernwire::schema

int main(int argc, char** argv) try {
  const std::string_view action = argc == 3 ? argv[1] : "";
  if (action != "check" && action != "rewrite") {
    fmt::print(stderr, "usage: schema-tool check|rewrite ROOT\n");
    return 2;
  }
  return kernwire::schema::visit_files(argv[2], action == "rewrite") ? 0 : 1;
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
