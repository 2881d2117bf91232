#include "common/reports/section.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>

#include "common/os/error.h"
#include "common/text/text.h"

namespace kernwire {
namespace {

// In the order of Unit.
constexpr std::array<std::string_view, 13> kUnits = {
    "text",    "name",     "id",   "count", "number",    "ratio", "share",
    "percent", "duration", "time", "bytes", "bandwidth", "flops"};

// A header's keys, each of which is to be taken once.
class Keys {
 public:
  explicit Keys(const Section& section) : section_(section.name) {
    std::vector<std::string>* open = nullptr;
    for (const std::string& line : split(section.header, '\n')) {
      const std::string_view text = trim(std::string_view(line).substr(2));
      const size_t end = text.find_first_not_of("abcdefghijklmnopqrstuvwxyz_");
      if (line.starts_with("--   ")) {
        if (open != nullptr) open->emplace_back(text);
      } else if (end != std::string_view::npos && end > 0 && text[end] == ':') {
        open = &lines_[std::string(text.substr(0, end))];
        if (const auto value = trim(text.substr(end + 1)); !value.empty())
          open->emplace_back(value);
      } else {
        open = nullptr;
      }
    }
  }

  std::vector<std::string> take_lines(const std::string& key) {
    auto entry = lines_.extract(key);
    return entry ? std::move(entry.mapped()) : std::vector<std::string>();
  }

  std::string take_text(const std::string& key) {
    return fmt::to_string(fmt::join(take_lines(key), " "));
  }

  std::vector<std::string> take_list(const std::string& key) {
    std::vector<std::string> items = split(take_text(key), ',');
    for (std::string& item : items) item = std::string(trim(item));
    return items;
  }

  std::optional<uint32_t> take_number(const std::string& key) {
    const std::string text = take_text(key);
    if (text.empty()) return std::nullopt;
    if (text == "all") return Section::kAll;
    const int64_t number = parse_integer(text).value_or(0);
    if (number <= 0 || number > INT32_MAX) refuse("has '" + text + "' for the number " + key);
    return number;
  }

  void require_all_taken() const {
    if (!lines_.empty()) refuse("has the unknown key '" + lines_.begin()->first + "'");
  }

  [[noreturn]] void refuse(const std::string& fault) const {
    throw Error(ErrorCode::kInternal,
                fmt::format("the header of {}.sql {}. See docs/sections.md.", section_, fault));
  }

 private:
  std::string section_;
  std::map<std::string, std::vector<std::string>> lines_;
};

// "NAME[?] UNIT [HEADING]"
Section::Column parse_column(const std::string& line, const Keys& keys) {
  const std::vector<std::string> words = split(line, ' ');
  const auto* unit = words.size() < 2 ? kUnits.end() : std::ranges::find(kUnits, words[1]);
  if (unit == kUnits.end()) {
    keys.refuse(fmt::format("has none of the units {} in '{}'", fmt::join(kUnits, ", "), line));
  }
  Section::Column column;
  column.is_optional = words[0].ends_with('?');
  column.name = words[0].substr(0, words[0].find('?'));
  column.unit = static_cast<Unit>(unit - kUnits.begin());
  column.heading = words.size() > 2 ? fmt::to_string(fmt::join(words.begin() + 2, words.end(), " "))
                                    : plain_heading(column.name);
  return column;
}

size_t header_size(std::string_view file) {
  size_t size = 0;
  while (file.substr(size).starts_with("--"))
    size = std::min(file.find('\n', size), file.size() - 1) + 1;
  return size;
}

}  // namespace

std::string_view name_of(Unit unit) {
  return kUnits.at(static_cast<size_t>(unit));
}

std::string plain_heading(std::string name) {
  if (name.ends_with("_ns")) name.resize(name.size() - 3);
  std::ranges::replace(name, '_', ' ');
  if (!name.empty()) name[0] = static_cast<char>(std::toupper(name[0]));
  return name;
}

const Section::Column* Section::column(std::string_view column_name) const {
  const auto found = std::ranges::find(columns, column_name, &Column::name);
  return found != columns.end() ? &*found : nullptr;
}

Section parse_section(std::string_view name, std::string_view file) {
  Section section;
  section.name = name;
  section.header = file.substr(0, header_size(file));
  section.body = file.substr(section.header.size());

  Keys keys(section);
  section.title = keys.take_text("title");
  section.answers = keys.take_text("answers");
  section.manual = keys.take_text("manual");
  section.empty = keys.take_text("empty");
  section.needs = keys.take_text("needs");
  for (const std::string& line : keys.take_lines("columns"))
    section.columns.push_back(parse_column(line, keys));
  section.companions = keys.take_list("companions");
  section.see_also = keys.take_list("see_also");
  section.timeline = keys.take_list("timeline");
  section.offered_place = keys.take_number("offered");
  section.usual_rows = keys.take_number("rows").value_or(section.usual_rows);
  const std::string cut = keys.take_text("cut");
  section.is_never_cut = cut == "never";
  section.worst = keys.take_text("worst");
  section.tree = keys.take_text("tree");
  section.keeps = keys.take_text("keeps");
  section.sliced_tables = keys.take_list("slices");
  section.default_place = keys.take_number("default");
  section.default_if = keys.take_text("default_if");
  section.rows_at_a_glance = keys.take_number("glance");
  section.glance_if = keys.take_text("glance_if");
  keys.take_lines("uses");  // for what defines the shared tables
  keys.require_all_taken();

  if (section.answers.empty() || section.empty.empty()) keys.refuse("lacks `answers` or `empty`");
  if (!cut.empty() && !section.is_never_cut) keys.refuse("has a `cut` other than `never`");
  if (section.worst.empty() != section.keeps.empty())
    keys.refuse("has only one of `worst` and `keeps`");
  if (section.rows_at_a_glance && !section.default_place)
    keys.refuse("has `glance` and no `default`");
  if (section.title.empty()) section.title = plain_heading(section.name);
  if (std::ranges::count(section.companions, name) == 0)
    section.companions.insert(section.companions.begin(), section.name);
  return section;
}

}  // namespace kernwire
