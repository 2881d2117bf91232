#include "common/import/formats/python_frames.h"

#include "common/text/text.h"

namespace kernwire::readers {
namespace {

// The address in "<built-in method item of Tensor object at 0x7f60>" differs for each tensor.
std::string without_address(std::string_view text) {
  const size_t at = text.rfind(" at 0x");
  if (at == std::string_view::npos || !text.ends_with('>')) return std::string(text);
  return std::string(text.substr(0, at)) + '>';
}

}  // namespace

int64_t PythonFrames::parse(std::string_view text) {
  constexpr std::string_view kAfterLine = "): ";
  const size_t close = text.rfind(kAfterLine);
  const size_t open = close == std::string_view::npos ? close : text.rfind('(', close);
  if (open != std::string_view::npos) {
    if (const auto line = parse_integer(text.substr(open + 1, close - open - 1))) {
      return writer_.frame(process_, {.is_python = true,
                                      .function = text.substr(close + kAfterLine.size()),
                                      .file = text.substr(0, open),
                                      .line = *line > 0 ? *line : kNull});
    }
  }
  return writer_.frame(process_, {.is_python = true, .function = without_address(text)});
}

int64_t PythonFrames::frame(const Name& text) {
  const auto [entry, is_new] = frames_.try_emplace(&text);
  if (is_new) entry->second = parse(text.text());
  return entry->second;
}

const std::vector<int64_t>& PythonFrames::call_stack(const Name& text) {
  const auto [entry, is_new] = call_stacks_.try_emplace(&text);
  if (is_new) {
    for (const std::string& frame : split(text.text(), ';')) entry->second.push_back(parse(frame));
  }
  return entry->second;
}

}  // namespace kernwire::readers
