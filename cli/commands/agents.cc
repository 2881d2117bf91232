#include <fmt/format.h>
#include "cli/client.h"
#include "cli/commands/commands.h"
#include "cli/print/narrative.h"
#include "cli/print/terminal.h"

namespace kernwire::cli {
namespace {

int list_agents(const Settings& settings, Format format) {
  Client client(settings);
  Table table{"agents", {"name", "host", "version", "gpus", "labels", "sessions"}};
  const v1::AgentList list = client.list_agents();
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
  }
  if (!table.rows.empty() || !is_for_people(format)) {
    print_listing(table, format);
  } else {
    say(client.is_local() ? "the local collector has no agents. Run `kernwire login HOST:PORT`."
                          : "no agent is connected. Start kernwire-agent on a GPU host.");
  }
  return 0;
}

}  // namespace

void add_agents(Command& root) {
  Command command = root.add("agents", "List the connected hosts, their GPUs and what they run",
                             "kernwire agents");
  auto& format = command.keep<Format>();
  command.format(format);
  command.on_run([&format](const Settings& settings) { return list_agents(settings, format); });
}

}  // namespace kernwire::cli
