#include "tests/simulated_gpu/common/settings.h"

#include <algorithm>
#include <charconv>
#include <cstdio>
#include <cstdlib>
#include <utility>

namespace simulated_gpu {
namespace {

constexpr std::pair<std::string_view, uint32_t Faults::*> kNumberedFaults[] = {
    {"subscribe=", &Faults::subscribe_result},
    {"enable=", &Faults::enable_result},
    {"bad-times=", &Faults::bad_times_every},
    {"null-names=", &Faults::null_names_every},
    {"unknown-kinds=", &Faults::unknown_kinds_every},
    {"drop=", &Faults::drop_every},
    {"takeover=", &Faults::takeover_after},
    {"fatal=", &Faults::fatal_after},
    {"drop-count=", &Faults::drop_count_result},
    {"early=", &Faults::early_ns},
    {"slow-init=", &Faults::slow_init_ms},
    {"slow-enable=", &Faults::slow_enable_ms},
    {"throttle=", &Faults::throttle_reasons},
    {"health-hangs=", &Faults::health_hangs_after},
    {"health-crashes=", &Faults::health_crashes_after},
    {"counters=", &Faults::counters_result},
    {"drop-ranges=", &Faults::drop_ranges_every},
};

constexpr std::pair<std::string_view, bool Faults::*> kPlainFaults[] = {
    {"no-kernel-records", &Faults::no_kernel_records},
    {"early-clock", &Faults::early_clock},
    {"fragile-flush", &Faults::fragile_flush},
    {"graph-leak", &Faults::graph_leak},
    {"twin-allocations", &Faults::twin_allocations},
    {"few-readings", &Faults::few_readings},
    {"counters-locked", &Faults::counters_locked},
    {"confidential", &Faults::confidential},
    {"mps", &Faults::mps},
    {"spare-buffer", &Faults::spare_buffer},
    {"crash-on-version", &Faults::crash_on_version},
    {"unsupported-gpu", &Faults::unsupported_gpu},
    {"cut-down-card", &Faults::cut_down_card},
};

constexpr uint32_t kCuptiVersions[] = {18,     20,     22,     24,     26,    28,
                                       130001, 130101, 130200, 130300, 130402};

uint32_t parse_number(std::string_view text, std::string_view what) {
  uint32_t value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc() || end != text.end()) {
    die(std::string(what) + " needs a whole number, not '" + std::string(text) + "'");
  }
  return value;
}

std::string_view variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

void read_number(const char* name, uint32_t& value) {
  if (const auto text = variable(name); !text.empty()) value = parse_number(text, name);
}

void add_fault(std::string_view item, Faults& faults) {
  for (const auto& [prefix, field] : kNumberedFaults) {
    if (!item.starts_with(prefix)) continue;
    faults.*field = parse_number(item.substr(prefix.size()), prefix);
    return;
  }
  for (const auto& [name, field] : kPlainFaults) {
    if (item != name) continue;
    faults.*field = true;
    return;
  }
  die("SIMULATED_GPU_FAULTS has an unknown fault '" + std::string(item) + "'");
}

Settings read_settings() {
  Settings result;
  read_number("SIMULATED_GPU_COUNT", result.gpu_count);
  read_number("SIMULATED_GPU_DRIVER_VERSION", result.driver_version);
  read_number("SIMULATED_GPU_CUPTI_VERSION", result.cupti_version);
  if (const auto chip = variable("SIMULATED_GPU_CHIP"); !chip.empty()) result.chip = chip.data();
  if (result.gpu_count > 256) die("SIMULATED_GPU_COUNT can be at most 256");
  if (result.cupti_version != 0 && std::ranges::count(kCuptiVersions, result.cupti_version) == 0) {
    std::string played;
    for (const uint32_t version : kCuptiVersions) played += " " + std::to_string(version);
    die("SIMULATED_GPU_CUPTI_VERSION must be one of" + played);
  }
  for (const auto item : split_list(variable("SIMULATED_GPU_FAULTS"))) {
    add_fault(item, result.faults);
  }
  return result;
}

}  // namespace

const Settings& settings() {
  static const Settings kSettings = read_settings();
  return kSettings;
}

void die(const std::string& reason) {
  std::fprintf(stderr, "simulated GPU: %s\n", reason.c_str());
  std::abort();
}

std::vector<std::string_view> split_list(std::string_view list) {
  std::vector<std::string_view> items;
  while (!list.empty()) {
    const size_t length = std::min(list.find(','), list.size());
    items.push_back(list.substr(0, length));
    list.remove_prefix(std::min(length + 1, list.size()));
  }
  return items;
}

}  // namespace simulated_gpu
