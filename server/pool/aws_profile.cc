#include "server/pool/aws_profile.h"

#include <re2/re2.h>

#include <algorithm>

#include "common/os/error.h"
#include "common/text/letter_case.h"
#include "common/text/text.h"

namespace kernwire::server {
namespace {

constexpr uint64_t kLargestFile = 1 << 20;

std::vector<std::string> lines_of(const fs::path& file) {
  // A folder that we may not enter, such as a service's /home, hides the file as well.
  if (std::error_code hidden; !fs::exists(file, hidden)) return {};
  std::string text;
  read_in_pieces(file, kLargestFile + 1, [&](std::string_view piece) { text += piece; });
  if (text.size() > kLargestFile) throw UsageError(file.string() + " is larger than 1 MiB.");
  if (text.find('\0') != std::string::npos)
    throw UsageError(file.string() + " is not text in UTF-8. Save it as UTF-8.");
  if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
  std::ranges::replace(text, '\r', '\n');
  return split(text, '\n');
}

// Lines of other forms are left to the tools that know them.
void read_section(const fs::path& file, const std::vector<std::string>& headings,
                  AwsProfile::Settings& settings) {
  static const RE2 kHeading(R"(\s*\[\s*(?:(profile\s)\s*)?(.*?)\s*\].*)", RE2::Latin1);
  static const RE2 kSetting(R"((\s*)(\w+)\s*=\s*(.*?)(?:\s+[#;].*)?\s*)", RE2::Latin1);
  bool is_ours = false;
  std::string parent;
  size_t parent_indent = 0;
  for (const std::string& line : lines_of(file)) {
    if (std::string kind, name; RE2::FullMatch(line, kHeading, &kind, &name)) {
      is_ours = std::ranges::count(headings, kind.empty() ? name : "profile " + name) > 0;
      parent.clear();
    }
    std::string indent;
    std::string name;
    std::string value;
    if (!is_ours || !RE2::FullMatch(line, kSetting, &indent, &name, &value)) continue;
    if (indent.size() <= parent_indent) parent.clear();
    if (!value.empty()) {
      settings[parent + lower_case(name)] = value;
    } else if (parent.empty()) {
      parent = lower_case(name) + ".";
      parent_indent = indent.size();
    }
  }
}

}  // namespace

AwsProfile AwsProfile::chosen_by(const Environment& environment) {
  const auto file = [&](const char* variable, const char* usual) -> fs::path {
    const std::string path = environment.get(variable).empty() ? usual : environment.get(variable);
    return path.starts_with("~/") ? environment.get("HOME") + path.substr(1) : path;
  };
  const std::string name = environment.get("AWS_PROFILE");
  return {.name = name.empty() ? "default" : name,
          .credentials_file = file("AWS_SHARED_CREDENTIALS_FILE", "~/.aws/credentials"),
          .config_file = file("AWS_CONFIG_FILE", "~/.aws/config")};
}

AwsProfile::Settings AwsProfile::read() const {
  Settings settings;
  read_section(credentials_file, {name}, settings);
  Settings config;
  std::vector<std::string> headings = {"profile " + name};
  if (name == "default") headings.push_back(name);
  read_section(config_file, headings, config);
  // A session token is good only with its own keys.
  if (settings.contains("aws_access_key_id")) config.erase("aws_session_token");
  settings.merge(config);
  return settings;
}

}  // namespace kernwire::server
