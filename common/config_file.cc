#include <algorithm>
#include <sstream>

#include "common/command_line.h"
#include "common/text.h"

namespace kernwire {
namespace {

constexpr size_t kMaxConfigBytes = 1 << 20;

// CLI11's reader of TOML, made lenient about how a key is spelt and strict about what it means.
class ConfigFile final : public CLI::ConfigTOML {
 public:
  explicit ConfigFile(const CLI::App& app) : app_(app) {}

  std::vector<CLI::ConfigItem> from_config(std::istream& file) const override {
    std::string text(kMaxConfigBytes + 1, '\0');
    text.resize(file.read(text.data(), std::ssize(text)).gcount());
    if (text.size() > kMaxConfigBytes) refuse("is larger than the limit of 1 MiB.");
    if (text.find('\0') != std::string::npos) refuse("is not text. Save it as UTF-8.");
    if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
    std::istringstream lines(without_comments(text));

    std::vector<CLI::ConfigItem> items;
    for (CLI::ConfigItem& item : CLI::ConfigTOML::from_config(lines)) {
      // These mark a [section]'s ends. A title does no harm.
      if (item.name == "++" || item.name == "--") continue;
      item.parents.clear();
      item.name = option_name(item.name);
      // CLI11 would take only the first of a key's lines.
      const auto earlier = std::ranges::find(items, item.name, &CLI::ConfigItem::name);
      if (earlier == items.end()) {
        items.push_back(std::move(item));
      } else {
        std::ranges::move(item.inputs, std::back_inserter(earlier->inputs));
      }
    }
    return items;
  }

 private:
  [[noreturn]] static void refuse(const std::string& fault) {
    throw CLI::ConfigError("the --config file " + fault);
  }

  // CLI11 2.1 cuts a value at a # even in quotes, and reads a key with no value as true.
  std::string without_comments(const std::string& text) const {
    std::string kept;
    int open_lists = 0;
    for (const std::string& whole : split(text, '\n')) {
      std::string line(trim(whole.substr(0, whole.find('#'))));
      if (line.empty() || line.starts_with(';')) continue;
      if (std::ranges::count(line, '"') % 2 != 0)
        refuse("has an open quote, or a # within quotes, in: " + whole);
      if (open_lists == 0 && !line.starts_with('[') && line.find('=') == std::string::npos)
        refuse("has a line that is not KEY = VALUE: " + line);
      if (open_lists == 0) quote_single_value(line);
      open_lists += static_cast<int>(std::ranges::count(line, '[') - std::ranges::count(line, ']'));
      kept += line + (open_lists > 0 ? " " : "\n");
    }
    if (open_lists > 0) refuse("has a [ with no ].");
    return kept;
  }

  // CLI11 would make several values of `keep-size = 1 TiB`.
  void quote_single_value(std::string& line) const {
    const size_t equals = line.find('=');
    if (line.find_first_of("\"'[") != std::string::npos) return;
    const std::string name = option_name(std::string(trim(line.substr(0, equals))));
    if (app_.get_option("--" + name)->get_items_expected_max() == 1)
      line = name + " = \"" + std::string(trim(line.substr(equals + 1))) + '"';
  }

  std::string option_name(const std::string& key) const {
    std::string name = CLI::detail::to_lower(key);
    std::ranges::replace(name, '_', '-');
    if (name.starts_with("--")) name.erase(0, 2);
    std::vector<std::string> known;
    for (const CLI::Option* option : app_.get_options()) {
      if (option->get_configurable() && !option->get_group().empty())
        known.push_back(option->get_single_name());
    }
    if (std::ranges::count(known, name) == 0)
      refuse("has the unknown key '" + key + "'." + suggestion(name, known));
    return name;
  }

  const CLI::App& app_;
};

}  // namespace

void add_config_option(CLI::App& app) {
  app.set_config("--config", "", "A TOML file of these options, as lines like: key = \"value\"")
      ->type_name("FILE");
  app.config_formatter(std::make_shared<ConfigFile>(app));
}

}  // namespace kernwire
