#include "server/web/page_files.h"

namespace kernwire::web {

std::optional<http::Response> page_file(const std::string& path) {
  static const std::map<std::string, std::string_view> kFiles = {
#include "page.inc"
  };
  static const std::map<std::string, std::string> kTypes = {{"html", "text/html"},
                                                            {"js", "text/javascript"},
                                                            {"css", "text/css"},
                                                            {"svg", "image/svg+xml"}};
  if (!path.starts_with('/')) return std::nullopt;
  const std::string name = path == "/" ? "index.html" : path.substr(1);
  const auto file = kFiles.find(name);
  if (file == kFiles.end()) return std::nullopt;
  return http::Response{
      .content_type = kTypes.at(name.substr(name.rfind('.') + 1)) + "; charset=utf-8",
      .body = std::string(file->second)};
}

}  // namespace kernwire::web
