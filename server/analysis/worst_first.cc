#include "server/analysis/worst_first.h"

#include <fmt/format.h>

namespace kernwire::server {
namespace {

constexpr std::string_view kPlaces = R"({header}
WITH RECURSIVE section_rows AS MATERIALIZED (
  SELECT *, row_number() OVER () AS section_row FROM (
{body}
  )
), section_places AS MATERIALIZED (
  SELECT *, row_number() OVER (ORDER BY {worst}, section_row) AS section_place FROM section_rows
))";

constexpr std::string_view kOfList = R"(
SELECT * EXCLUDE (section_row, section_place) FROM section_places
ORDER BY if((SELECT count(*) FROM section_rows) > {limit}, section_place, section_row))";

// A row is never placed before its parent, which is the last row above it of the depth before.
constexpr std::string_view kOfTree = R"(, section_links AS MATERIALIZED (
  SELECT child.section_row, child.section_place, parent.section_row AS parent_row
  FROM section_places child ASOF LEFT JOIN section_places parent
    ON parent.{depth} = child.{depth} - 1 AND parent.section_row < child.section_row
), section_tree AS (
  SELECT section_row, section_place FROM section_links WHERE parent_row IS NULL
  UNION ALL
  SELECT child.section_row, greatest(child.section_place, parent.section_place)
  FROM section_tree parent JOIN section_links child ON child.parent_row = parent.section_row
)
SELECT * EXCLUDE (section_row, section_place) FROM section_rows JOIN section_tree USING (section_row)
ORDER BY row_number() OVER (ORDER BY section_place, section_row) > {limit}, section_row)";

}  // namespace

std::string worst_first(const Section& section, uint32_t limit) {
  if (limit == Section::kAll || section.worst.empty()) return section.header + section.body;
  const std::string places =
      fmt::format(kPlaces, fmt::arg("header", section.header), fmt::arg("body", section.body),
                  fmt::arg("worst", section.worst));
  if (section.tree.empty()) return places + fmt::format(kOfList, fmt::arg("limit", limit));
  return places + fmt::format(kOfTree, fmt::arg("limit", limit), fmt::arg("depth", section.tree));
}

}  // namespace kernwire::server
