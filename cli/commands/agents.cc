#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "cli/collector/client.h"
#include "cli/commands/commands.h"
#include "cli/print/health_table.h"
#include "cli/print/narrative.h"
#include "common/launch/launch_rights.h"
#include "common/terminal/terminal.h"

namespace kernwire::cli {
namespace {

struct AgentsOptions {
  bool gpus = false;
  Format format = Format::kTable;
};

Table gpus_of(const v1::AgentList& list) {
  Words metrics = health_metrics();
  metrics.emplace_back("processes");
  Table table{"gpus", {"agent", "device", "name", "uuid"}};
  table.columns.insert(table.columns.end(), metrics.begin(), metrics.end());
  for (const v1::Agent& agent : list.agents()) {
    for (const v1::Gpu& gpu : agent.gpus()) {
      Row& row =
          table.rows.emplace_back(Row{agent.name(), int64_t{gpu.device()}, gpu.name(), gpu.uuid()});
      for (const std::string& metric : metrics) {
        Cell& cell = row.emplace_back();
        if (gpu.health().contains(metric)) cell.emplace<double>(gpu.health().at(metric));
      }
    }
  }
  return table;
}

// A host's utilization is the mean of its GPUs', and its temperature is the hottest GPU's. It is
// throttled if any GPU is.
Cell health_of_host(const v1::Agent& agent, const std::string& metric) {
  std::vector<double> values;
  for (const v1::Gpu& gpu : agent.gpus()) {
    if (gpu.health().contains(metric)) values.push_back(gpu.health().at(metric));
  }
  if (values.empty()) return {};
  if (metric == "temperature_celsius") return std::ranges::max(values);
  const double sum = std::accumulate(values.begin(), values.end(), 0.0);
  return metric.ends_with("share") ? sum / static_cast<double>(values.size()) : sum;
}

void add_launch_rights(Table& table, const v1::AgentList& list, Format format) {
  table.columns.emplace_back("open_to");
  if (!is_for_people(format))
    table.columns.insert(table.columns.end(), {"allowed_users", "programs_can_read_token"});
  auto row = table.rows.begin();
  for (const v1::Agent& agent : list.agents()) {
    Row& cells = *row++;
    cells.emplace_back(who_may_launch(agent));
    if (is_for_people(format)) continue;
    cells.emplace_back(Words(agent.allowed_users().begin(), agent.allowed_users().end()));
    cells.emplace_back(agent.programs_can_read_token());
  }
}

Table agents_of(const v1::AgentList& list, Format format) {
  Table table{"agents", {"name", "host", "version", "gpus", "labels", "sessions"}};
  Table health{.columns = {"gpu_utilization_share", "memory_used_bytes", "power_watts",
                           "temperature_celsius", "throttled_by_power", "throttled_by_heat",
                           "throttled_by_hardware"}};
  for (const v1::Agent& agent : list.agents()) {
    Words gpus;
    std::map<std::string, int> counts;
    for (const v1::Gpu& gpu : agent.gpus()) ++counts[gpus.emplace_back(gpu.name())];
    if (is_for_people(format)) {
      gpus.clear();
      for (const auto& [name, count] : counts) gpus.push_back(fmt::format("{} × {}", count, name));
    }
    table.rows.push_back({agent.name(), agent.host(), agent.version(), gpus,
                          Pairs(agent.labels().begin(), agent.labels().end()),
                          Words(agent.sessions().begin(), agent.sessions().end())});
    Row& readings = (is_for_people(format) ? health.rows.emplace_back() : table.rows.back());
    for (const std::string& metric : health.columns) {
      readings.push_back(health_of_host(agent, metric));
    }
  }
  if (is_for_people(format)) {
    add_health_columns(table, health);
  } else {
    table.columns.insert(table.columns.end(), health.columns.begin(), health.columns.end());
  }
  add_launch_rights(table, list, format);
  return table;
}

Table for_people(const Table& gpus) {
  Table shown{gpus.name, {"agent", "device", "name"}};
  for (const Row& row : gpus.rows) shown.rows.emplace_back(row.begin(), row.begin() + 3);
  add_health_columns(shown, gpus);
  return shown;
}

int list_agents(const Settings& settings, const AgentsOptions& options) {
  Client client(settings);
  const v1::AgentList list = client.list_agents();
  const Table table = options.gpus ? gpus_of(list) : agents_of(list, options.format);
  if (!is_for_people(options.format)) {
    print_listing(table, options.format);
  } else if (!table.rows.empty()) {
    print_listing(options.gpus ? for_people(table) : table, options.format);
  } else if (!list.agents().empty()) {
    say("no agent has found a GPU. `kernwire doctor --on AGENT` tells why.");
  } else {
    say(client.is_local() ? "the local collector has no agents. Run `kernwire login HOST:PORT`."
                          : "no agent is connected. Start kernwire-agent on a GPU host.");
  }
  return 0;
}

}  // namespace

void add_agents(Command& root) {
  Command command = root.add("agents", "List the connected hosts, their GPUs and what they run",
                             "kernwire agents --gpus");
  auto& options = command.keep<AgentsOptions>();
  command.flag("--gpus", options.gpus, "Print one row for each GPU, with its health");
  command.format(options.format);
  command.on_run([&options](const Settings& settings) { return list_agents(settings, options); });
}

}  // namespace kernwire::cli
