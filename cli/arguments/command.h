// How a command declares its flags. CLI11 stays behind this, since it is slow to compile.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "cli/collector/settings.h"
#include "cli/print/table_writer.h"

namespace CLI {
class App;
}

namespace kernwire::cli {

// One command or subcommand. In the methods below, a name without dashes declares a positional
// argument.
class Command {
 public:
  // Returns the exit status.
  using Action = std::function<int(const Settings&)>;

  // The root.
  Command(const std::string& name, const std::string& description, const std::string& example);

  Command add(const std::string& name, const std::string& description, const std::string& example);

  // A paragraph of the help, before the example.
  void explain(const std::string& text);

  // Storage for the flags' values, which lasts as long as the root.
  template <typename Options>
  Options& keep() {
    auto options = std::make_shared<Options>();
    hold(options);
    return *options;
  }

  void flag(const std::string& name, bool& value, const std::string& description);
  void text(const std::string& name, std::string& value, const std::string& type,
            const std::string& description);
  void required(const std::string& name, std::string& value, const std::string& description);
  // A repeatable flag, or one or more positional arguments. A name in brackets, as in [NAME], makes
  // them optional.
  void texts(const std::string& name, std::vector<std::string>& values, const std::string& type,
             const std::string& description);
  void choice(const std::string& name, std::string& value, const std::vector<std::string>& allowed,
              const std::string& description);
  void count(const std::string& name, int64_t& value, const std::string& description);
  void duration(const std::string& name, int64_t& nanoseconds, const std::string& description);
  void size(const std::string& name, int64_t& bytes, const std::string& description);
  void pairs(const std::string& name, std::map<std::string, std::string>& values,
             const std::string& description);
  // The optional SESSION argument, and --format.
  void session(std::string& reference);
  void format(Format& value);
  // Takes every word from the first that is not one of our flags, unchanged.
  void rest(std::vector<std::string>& words);

  // Makes the command's own failures, including bad usage, exit with `status` instead of 1 or 2.
  void fail_with(int status);
  void on_run(Action action);

  // On the root: parses, and runs the chosen command.
  int run(int argc, char** argv, const Environment& environment);

 private:
  struct Tree;

  Command(std::shared_ptr<Tree> tree, CLI::App* app) : tree_(std::move(tree)), app_(app) {}
  void hold(std::shared_ptr<void> options);

  std::shared_ptr<Tree> tree_;
  CLI::App* app_;
};

}  // namespace kernwire::cli
