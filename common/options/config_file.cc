#include <fmt/format.h>
#include <toml++/toml.h>

#include <algorithm>
#include <set>

#include "common/options/command_line.h"
#include "common/text/letter_case.h"
#include "common/text/text.h"

namespace kernwire {
namespace {

constexpr size_t kMaxConfigBytes = 1 << 20;
// toml++ recurses for each part of a dotted key, with no limit of its own.
constexpr ptrdiff_t kMaxDots = 10'000;

// Gives each key's value to the option of that name, unless the command line has set it.
class ConfigFile {
 public:
  explicit ConfigFile(CLI::App& app) : app_(app), path_(app.get_config_ptr()->as<std::string>()) {}

  void apply(std::istream& file) { set_all(parse(file)); }

 private:
  void set_all(const toml::table& table) {
    for (const auto& [key, node] : table) {
      // A [title] does no harm.
      if (const toml::table* section = node.as_table(); section && !section->is_inline()) {
        set_all(*section);
      } else {
        set(key, node);
      }
    }
  }

  toml::table parse(std::istream& file) const {
    std::string text(kMaxConfigBytes + 1, '\0');
    text.resize(file.read(text.data(), std::ssize(text)).gcount());
    if (text.size() > kMaxConfigBytes)
      throw CLI::ConfigError(path_ + " is larger than the limit of 1 MiB.");
    if (std::ranges::count(text, '.') > kMaxDots)
      throw CLI::ConfigError(path_ + " has more than the limit of 10,000 dots.");
    if (text.find('\0') != std::string::npos)
      throw CLI::ConfigError(path_ + " is not UTF-8 text. Save it as UTF-8.");
    try {
      return toml::parse(text);
    } catch (const toml::parse_error& error) {
      refuse(error.source(),
             fmt::format("{}. The file is TOML in UTF-8, with lines like: key = \"value\".",
                         error.description()));
    }
  }

  void set(const toml::key& key, const toml::node& node) {
    const std::string name = option_name(key);
    if (std::ranges::count(known_keys(), name) == 0)
      refuse(key.source(), fmt::format("unknown key '{}'.{}", key.str(), advice_on(name)));
    if (!seen_.insert(name).second) refuse(key.source(), name + " is set twice. Keep one line.");
    std::vector<std::string> values;
    if (const toml::array* list = node.as_array()) {
      for (const toml::node& item : *list) values.push_back(text_of(name, item));
    } else {
      values.push_back(text_of(name, node));
    }
    // An empty list looks like "allow nobody", but would mean the default.
    if (values.empty() && name.starts_with("allow-"))
      refuse(key.source(), "an empty list for " + name + ". Fill it, or remove the line.");
    CLI::Option* option = app_.get_option("--" + name);
    if (values.empty() || option->count() > 0) return;
    try {
      option->add_result(values)->run_callback();
    } catch (const CLI::ParseError& error) {
      const std::string_view cause = error.what();
      refuse(key.source(), std::string(cause.substr(cause.starts_with("--") ? 2 : 0)));
    }
  }

  std::string text_of(const std::string& name, const toml::node& node) const {
    if (const auto* text = node.as_string()) return text->get();
    if (const auto* number = node.as_integer()) return fmt::to_string(number->get());
    if (const auto* number = node.as_floating_point()) return fmt::to_string(number->get());
    if (const auto* flag = node.as_boolean()) return fmt::to_string(flag->get());
    refuse(node.source(), name + " takes text in quotes, a number, true or false, or a list.");
  }

  static std::string option_name(const toml::key& key) {
    std::string name = lower_case(std::string(key.str()));
    std::ranges::replace(name, '_', '-');
    return name.starts_with("--") ? name.substr(2) : name;
  }

  std::vector<std::string> known_keys() const {
    std::vector<std::string> known;
    for (const CLI::Option* option : app_.get_options()) {
      if (option->get_configurable() && !option->get_group().empty())
        known.push_back(option->get_single_name());
    }
    return known;
  }

  std::string advice_on(const std::string& unknown) const {
    const std::string guess = suggestion(unknown, known_keys());
    return guess.empty() ? fmt::format(" The keys are: {}.", fmt::join(known_keys(), ", ")) : guess;
  }

  [[noreturn]] void refuse(const toml::source_region& where, const std::string& fault) const {
    throw CLI::ConfigError(fmt::format("{}, line {}: {}", path_, where.begin.line, fault));
  }

  CLI::App& app_;
  const std::string path_;
  std::set<std::string> seen_;
};

// It leaves CLI11 no items to apply, since CLI11's errors would name no line.
class ConfigHook final : public CLI::ConfigBase {
 public:
  explicit ConfigHook(CLI::App& app) : app_(app) {}

  std::vector<CLI::ConfigItem> from_config(std::istream& file) const override {
    ConfigFile(app_).apply(file);
    return {};
  }

 private:
  CLI::App& app_;
};

}  // namespace

void add_config_option(CLI::App& app) {
  app.set_config("--config", "",
                 "Read these options from a TOML file, with lines like: key = \"value\"")
      ->type_name("FILE");
  app.config_formatter(std::make_shared<ConfigHook>(app));
}

}  // namespace kernwire
