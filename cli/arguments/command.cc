#include "cli/arguments/command.h"

#include <fmt/format.h>

#include <algorithm>
#include <iostream>
#include <span>

#include "common/options/command_line.h"
#include "common/os/error.h"
#include "common/terminal/terminal.h"
#include "common/text/text.h"

namespace kernwire::cli {
namespace {

// Not a vector option: CLI11 would split a value that is in brackets.
CLI::Option* add_each(CLI::App& app, const std::string& name, const std::string& description,
                      const std::function<void(const std::string&)>& store) {
  const auto store_all = [store](const CLI::results_t& texts) {
    std::ranges::for_each(texts, store);
    return true;
  };
  return app.add_option(name, store_all, description);
}

CLI::Option* add_choice(CLI::App& app, const std::string& name,
                        const std::vector<std::string>& allowed, const std::string& description,
                        const std::function<void(size_t)>& store) {
  const auto choose = [name, allowed, store](const std::string& text) {
    const auto found = std::ranges::find(allowed, text);
    if (found == allowed.end()) {
      throw CLI::ValidationError(
          name, fmt::format("'{}' is not one of {}.{}", text, fmt::join(allowed, ", "),
                            suggestion(text, allowed)));
    }
    store(found - allowed.begin());
  };
  return add_each(app, name, description, choose)
      ->type_name(fmt::format("{}", fmt::join(allowed, "|")));
}

void let_positional_repeat(CLI::Option* option) {
  if (option->get_positional()) option->expected(1, -1)->allow_extra_args()->required();
}

}  // namespace

struct Command::Tree {
  struct Entry {
    Action action;
    std::vector<std::string>* rest = nullptr;
    std::optional<int> failure_status;
  };

  // Finds the command that the words name. If that command takes a program, it gets the remaining
  // words. Returns how many words are left for CLI11.
  int split(std::span<char*> words, CLI::App*& command) {
    command = &root;
    for (size_t i = 1; i < words.size(); ++i) {
      const std::string word = words[i];
      std::vector<std::string>* rest = entries[command].rest;
      if (rest != nullptr && (word == "--" || !word.starts_with('-'))) {
        rest->assign(words.begin() + static_cast<ptrdiff_t>(word == "--" ? i + 1 : i), words.end());
        return static_cast<int>(i);
      }
      const CLI::Option* option =
          word.starts_with('-') ? command->get_option_no_throw(word) : nullptr;
      if (option != nullptr && option->get_items_expected_max() > 0) ++i;
      for (CLI::App* subcommand : command->get_subcommands({})) {
        if (subcommand->check_name(word)) command = subcommand;
      }
    }
    return static_cast<int>(words.size());
  }

  void add_server_option(CLI::App& app) {
    app.add_option(
           "--server", server,
           "The collector to use: HOST:PORT, several separated by commas for a pool, or `local`")
        ->type_name("SERVER");
  }

  CLI::App root;
  std::string server;
  std::map<const CLI::App*, Entry> entries;
  std::vector<std::shared_ptr<void>> held;
};

Command::Command(const std::string& name, const std::string& description,
                 const std::string& example)
    : tree_(std::make_shared<Tree>()), app_(&tree_->root) {
  app_->name(name)->description(description)->footer("Example:\n  " + example);
  app_->require_subcommand(0, 1);
  tree_->add_server_option(*app_);
}

Command Command::add(const std::string& name, const std::string& description,
                     const std::string& example) {
  CLI::App* app = app_->add_subcommand(name, description)->footer("Example:\n  " + example);
  tree_->add_server_option(*app);
  return {tree_, app};
}

void Command::explain(const std::string& text) {
  app_->footer(text + "\n\n" + app_->get_footer());
}

void Command::hold(std::shared_ptr<void> options) {
  tree_->held.push_back(std::move(options));
}

void Command::flag(const std::string& name, bool& value, const std::string& description) {
  app_->add_flag(name, value, description);
}

void Command::text(const std::string& name, std::string& value, const std::string& type,
                   const std::string& description) {
  app_->add_option(name, value, description)->type_name(type);
}

void Command::required(const std::string& name, std::string& value,
                       const std::string& description) {
  app_->add_option(name, value, description)->type_name("")->required();
}

void Command::texts(const std::string& name, std::vector<std::string>& values,
                    const std::string& type, const std::string& description) {
  const auto store = [&values](const std::string& text) { values.push_back(text); };
  const bool is_optional = name.starts_with('[');
  const std::string bare = is_optional ? name.substr(1, name.size() - 2) : name;
  CLI::Option* option = add_each(*app_, bare, description, store)->type_name(type)->take_all();
  let_positional_repeat(option);
  if (is_optional) option->required(false);
}

void Command::choice(const std::string& name, std::string& value,
                     const std::vector<std::string>& allowed, const std::string& description) {
  add_choice(*app_, name, allowed, description,
             [&value, allowed](size_t index) { value = allowed[index]; });
}

void Command::count(const std::string& name, int64_t& value, const std::string& description) {
  add_each(*app_, name, description, [name, &value](const std::string& text) {
    value = parse_integer(text).value_or(-1);
    if (value < 0 || value >= INT32_MAX) {
      throw CLI::ValidationError(name, "'" + text + "' is not a count. Give 0 or more.");
    }
  })->type_name("N");
}

void Command::duration(const std::string& name, int64_t& nanoseconds,
                       const std::string& description) {
  add_duration_option(*app_, name, nanoseconds, description);
}

void Command::size(const std::string& name, int64_t& bytes, const std::string& description) {
  add_size_option(*app_, name, bytes, description);
}

void Command::pairs(const std::string& name, std::map<std::string, std::string>& values,
                    const std::string& description) {
  let_positional_repeat(add_pairs_option(*app_, name, values, description));
}

void Command::session(std::string& reference) {
  text("SESSION", reference, "",
       "The session: its id or the start of it, its name, `last` (your newest, the default) or "
       "`last~1` (the one before)");
}

void Command::format(Format& value) {
  add_choice(*app_, "--format", {"table", "json", "csv", "markdown"}, "How to print the result",
             [&value](size_t index) { value = static_cast<Format>(index); });
}

void Command::rest(std::vector<std::string>& words) {
  tree_->entries[app_].rest = &words;
  // Only for the help: split() has taken these words before CLI11 sees any.
  add_each(*app_, "PROGRAM", "The program to run, followed by its arguments",
           [](const std::string&) {});
}

void Command::fail_with(int status) {
  tree_->entries[app_].failure_status = status;
}

void Command::on_run(Action action) {
  tree_->entries[app_].action = std::move(action);
}

int Command::run(int argc, char** argv, const Environment& environment) {
  std::string help_flag = "--help";
  if (argc > 1 && std::string_view(argv[1]) == "help") {
    std::shift_left(argv + 1, argv + argc, 1);
    argv[argc - 1] = help_flag.data();
  }
  CLI::App* command = nullptr;
  argc = tree_->split({argv, static_cast<size_t>(argc)}, command);
  const Tree::Entry& entry = tree_->entries[command];
  if (const auto status = parse_command_line(*app_, argc, argv)) {
    return *status == 0 ? 0 : entry.failure_status.value_or(*status);
  }
  if (!entry.action) {
    std::cerr << app_->help();
    return kExitUsage;
  }
  bool returned = false;
  const int status = run_main(app_->get_name(), [&] {
    const int result = entry.action(Settings(environment, tree_->server));
    flush_data();
    returned = true;
    return result;
  });
  return returned ? status : entry.failure_status.value_or(status);
}

}  // namespace kernwire::cli
