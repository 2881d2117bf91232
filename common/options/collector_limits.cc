#include "common/options/collector_limits.h"

#include <fmt/format.h>

#include "common/options/command_line.h"
#include "common/os/error.h"
#include "common/text/text.h"
#include "common/values/units.h"

namespace kernwire {

// Read as seconds, minutes or bytes by mistake, a retention limit would empty the store at once.
CLI::Option* require_clear_unit(CLI::Option* option, std::vector<std::string> unclear,
                                const char* examples) {
  return option->check([unclear = std::move(unclear), examples](const std::string& text) {
    const std::string_view unit =
        trim(std::string_view(text).substr(text.find_last_of("0123456789.") + 1));
    return text.find_first_of("123456789") != std::string::npos &&
                   std::ranges::count(unclear, unit) > 0
               ? fmt::format("'{}' needs a clear unit, as in {}", text, examples)
               : "";
  });
}

void add_limit_options(CLI::App& app, CollectorLimits& limits) {
  add_duration_option(app, "--query-timeout", limits.query.timeout_ns,
                      "How long a query may run; by default, 5m");
  add_size_option(app, "--query-memory", limits.query.memory_bytes,
                  "How much memory a query may use; by default, 4GiB");
  require_clear_unit(
      add_duration_option(
          app, "--keep-for", limits.keep_for_ns,
          "Delete sessions that ended more than this long ago; by default, keep them all"),
      {"", "m", "M"}, "90d, 12h or 30min");
  require_clear_unit(
      add_size_option(app, "--keep-size", limits.keep_bytes,
                      "Delete the oldest records when the store grows beyond this size"),
      {""}, "500GiB");
  add_size_option(app, "--quota", limits.quota_bytes, "How much each user may store");
  const auto set_min_free = [&limits](const std::string& text) {
    try {
      limits.min_free_bytes = parse_size(text);
    } catch (const Error& error) {
      throw CLI::ValidationError("--min-free", error.what());
    }
  };
  require_clear_unit(
      app.add_option_function<std::string>("--min-free", set_min_free,
                                           "Refuse new records while the disk has less than this "
                                           "free; by default, a tenth of the disk, up to 2GiB")
          ->type_name("SIZE"),
      {""}, "20GiB");
}

CollectorLimits read_limits(const fs::path& file) {
  CollectorLimits limits;
  if (std::error_code unreadable; !fs::exists(file, unreadable)) return limits;
  CLI::App app;
  add_limit_options(app, limits);
  add_config_option(app);
  try {
    app.parse(std::vector<std::string>{"--config=" + file.native()});
  } catch (const CLI::ParseError& error) {
    throw Error(ErrorCode::kInvalid, error.what());
  }
  return limits;
}

}  // namespace kernwire
