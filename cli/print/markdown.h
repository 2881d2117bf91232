#pragma once

#include <string>
#include <string_view>

namespace kernwire::cli {

// Markdown that shows `text` as it is, in a line or in a table's cell. No part of it becomes
// markup, a link, a mention or a reference to an issue.
std::string markdown_text(std::string_view text);

}  // namespace kernwire::cli
