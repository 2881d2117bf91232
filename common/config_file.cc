#include <algorithm>
#include <sstream>

#include "common/command_line.h"
#include "common/text.h"

namespace kernwire {
namespace {

constexpr size_t kMaxConfigBytes = 1 << 20;
constexpr size_t kNone = std::string::npos;

// Within quotes, each of these is swapped for its stand-in, so that CLI11 takes none for syntax.
constexpr std::string_view kSyntax = "#[]\"'\\";
constexpr std::string_view kStandIns = "\1\2\3\4\5\6";

char swapped(char character, std::string_view from, std::string_view to) {
  const size_t at = from.find(character);
  return at == kNone ? character : to[at];
}

// CLI11's reader of TOML, made lenient about how a key is spelt and strict about what it means.
class ConfigFile final : public CLI::ConfigTOML {
 public:
  explicit ConfigFile(const CLI::App& app) : app_(app) {}

  std::vector<CLI::ConfigItem> from_config(std::istream& file) const override {
    std::string text(kMaxConfigBytes + 1, '\0');
    text.resize(file.read(text.data(), std::ssize(text)).gcount());
    if (text.size() > kMaxConfigBytes) refuse("is larger than the limit of 1 MiB.");
    if (text.find('\0') != kNone || text.find_first_of(kStandIns) != kNone)
      refuse("is not text. Save it as UTF-8.");
    if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
    std::ranges::replace(text, '\r', '\n');
    std::istringstream lines(without_comments(text));

    std::vector<CLI::ConfigItem> items;
    for (CLI::ConfigItem& item : CLI::ConfigTOML::from_config(lines)) {
      // These mark a [section]'s ends. A title does no harm.
      if (item.name == "++" || item.name == "--") continue;
      item.parents.clear();
      item.name = option_name(item.name);
      for (std::string& value : item.inputs) {
        for (char& character : value) character = swapped(character, kStandIns, kSyntax);
      }
      // It reads as "nobody", and would mean "everybody".
      if (item.inputs.empty() && item.name.starts_with("allow-"))
        refuse("has an empty list for " + item.name +
               ". Fill it, or remove the line to allow all.");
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

  // CLI11 2.1 cuts a value at a # even in quotes, and knows no escapes.
  static std::string masked(const std::string& line) {
    std::string kept;
    char quote = 0;
    for (size_t i = 0; i < line.size(); ++i) {
      const bool begins_word = i == 0 || std::string_view(" \t=[,").find(line[i - 1]) != kNone;
      if (quote == 0 && line[i] == '#') {
        if (i == 0 || std::string_view(" \t,[]\"'").find(line[i - 1]) != kNone) break;
        refuse("has a # within a value, which then needs quotes, in: " + line);
      }
      if (quote == 0 && begins_word &&
          (line.compare(i, 3, "“") == 0 || line.compare(i, 3, "‘") == 0))
        refuse("has curly quotes. Use straight ones in: " + line);
      if (quote == 0 || line[i] == quote) {
        quote = quote == 0 && (line[i] == '"' || (line[i] == '\'' && begins_word)) ? line[i] : '\0';
        kept += line[i];
        continue;
      }
      if (quote == '"' && line[i] == '\\') {
        ++i;
        if (line[i] != '"' && line[i] != '\\')
          refuse(R"(has an escape other than \" and \\. Use single quotes in: )" + line);
      }
      kept += swapped(line[i], kSyntax, kStandIns);
    }
    if (quote != 0) refuse("has an open quote in: " + line);
    return kept;
  }

  // CLI11 would read a key with no value as true.
  std::string without_comments(const std::string& text) const {
    std::string kept;
    int open_lists = 0;
    for (const std::string& whole : split(text, '\n')) {
      if (trim(whole).starts_with(';')) continue;
      std::string line(trim(masked(std::string(trim(whole)))));
      if (line.empty()) continue;
      if (open_lists == 0 && !line.starts_with('[') && line.find('=') == kNone)
        refuse("has a line that is not KEY = VALUE: " + line);
      if (open_lists == 0) quote_single_value(line);
      open_lists += static_cast<int>(std::ranges::count(line, '[') - std::ranges::count(line, ']'));
      if (open_lists < 0) refuse("has a ] with no [ in: " + line);
      kept += line + (open_lists > 0 ? " " : "\n");
    }
    if (open_lists > 0) refuse("has a [ with no ].");
    return kept;
  }

  // CLI11 would make several values of `keep-size = 1 TiB`.
  void quote_single_value(std::string& line) const {
    const size_t equals = line.find('=');
    if (line.find_first_of("\"'[") != kNone) return;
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
