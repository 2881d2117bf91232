#include "cli/run/rendezvous.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "common/os/ids.h"
#include "common/text/text.h"

namespace kernwire::cli {
namespace {

using Words = std::vector<std::string>;
using Flags = std::map<std::string, std::string>;

// Pods call each other by short names, which mean other pods in another namespace. The first
// domain that they search is their own.
std::string kubernetes_scope(const Environment& environment) {
  if (!environment.has("KUBERNETES_SERVICE_HOST")) return {};
  for (const std::string& line : split(read_file("/etc/resolv.conf").value_or(""), '\n')) {
    const Words words = split(line, ' ');
    if (words.size() > 1 && words[0] == "search") return "@" + words[1];
  }
  return {};
}

// Every host has a localhost, and so has each container, whatever host name it was given.
std::string this_host() {
  std::error_code ignored;
  const fs::path network = fs::read_symlink("/proc/self/ns/net", ignored);
  return host_name() + ":" + short_digest(boot_id() + network.native());
}

// Whether the address, with or without a port, is one that every host has.
bool is_of_any_host(const std::string& address) {
  const std::string host = address.starts_with("::") ? "::" : address.substr(0, address.find(':'));
  return host == "localhost" || host == "0.0.0.0" || host == "::" || address.starts_with("127.") ||
         address.starts_with("[::");
}

// The flags that follow the first of these programs or modules, with each _ turned into -. Empty if
// the command has none of them.
std::optional<Flags> flags_of(const Words& argv, std::initializer_list<std::string_view> programs) {
  auto word = std::ranges::find_if(argv, [&](const std::string& each) {
    return std::ranges::count(programs, fs::path(each).filename().native()) > 0;
  });
  if (word == argv.end()) return std::nullopt;
  Flags flags;
  while (++word != argv.end()) {
    if (!word->starts_with("--")) continue;
    std::string name = word->substr(0, word->find('='));
    const bool joined = name.size() < word->size();
    const std::string value = joined                   ? word->substr(name.size() + 1)
                              : word + 1 != argv.end() ? word[1]
                                                       : "";
    std::ranges::replace(name, '_', '-');
    flags.try_emplace(name, value);
  }
  return flags;
}

FoundJob node_of(const Environment& environment, const std::string& key, const std::string& node,
                 const std::string& nodes) {
  const auto number = [](const std::string& text) {
    return std::max<int64_t>(0, parse_integer(text).value_or(0));
  };
  return {.key = key + kubernetes_scope(environment), .task = number(node), .tasks = number(nodes)};
}

// torchrun takes a flag that it lacks from a PET_ variable. Kubeflow gives its pods only those.
std::optional<FoundJob> torchrun_node(const Environment& environment, const Flags& flags) {
  const auto setting = [&](const char* flag, const char* variable) {
    const auto given = flags.find(flag);
    return given != flags.end() ? given->second : environment.get(variable);
  };
  const std::string nodes = setting("--nnodes", "PET_NNODES");
  if (nodes.empty() || nodes == "1" || nodes == "1:1" || flags.contains("--standalone"))
    return std::nullopt;
  std::string address = setting("--rdzv-endpoint", "PET_RDZV_ENDPOINT");
  if (address.empty()) {
    address = setting("--master-addr", "PET_MASTER_ADDR") + ":" +
              setting("--master-port", "PET_MASTER_PORT");
  }
  // An elastic job may be of this one node.
  if (nodes.starts_with("1:") && is_of_any_host(address)) address += "@" + this_host();
  return node_of(environment,
                 fmt::format("torchrun:{}:{}", setting("--rdzv-id", "PET_RDZV_ID"), address),
                 setting("--node-rank", "PET_NODE_RANK"), nodes);
}

// With --no_ssh, each node runs `deepspeed` itself.
std::optional<FoundJob> deepspeed_node(const Environment& environment, const Words& argv) {
  auto flags = flags_of(argv, {"deepspeed"});
  if (!flags || !flags->contains("--no-ssh") || !flags->contains("--master-addr"))
    return std::nullopt;
  return node_of(
      environment,
      fmt::format("deepspeed:{}:{}", (*flags)["--master-addr"], (*flags)["--master-port"]),
      (*flags)["--node-rank"], (*flags)["--num-nodes"]);
}

// By PyTorch's own variables, or by the NODE_RANK that Lightning wants on each node.
std::optional<FoundJob> job_by_variables(const Ancestry& ancestry) {
  const Environment& environment = ancestry.environment();
  const std::string address = environment.get("MASTER_ADDR");
  if (address.empty()) return std::nullopt;
  FoundJob job = job_at_master(environment, "torch", is_of_any_host(address));
  // These are often set for a job of one host too, which the local collector should serve.
  job.may_span_hosts = false;
  if (environment.has("RANK") || environment.has("LOCAL_RANK")) {
    const Place place = Place::of(ancestry);
    if (!place.rank || place.world_size.value_or(1) == 1) return std::nullopt;
    job.task = *place.rank;
    // With no LOCAL_RANK it may be a whole node, whose program starts several of the job's ranks.
    if (environment.has("LOCAL_RANK")) job.tasks = *place.world_size;
    return job;
  }
  const auto node = number_in(environment, "NODE_RANK");
  if (!node) return std::nullopt;
  job.task = *node;
  return job;
}

}  // namespace

FoundJob job_at_master(const Environment& environment, const std::string& prefix,
                       bool is_on_one_host) {
  const std::string port = environment.get("MASTER_PORT");
  return {.key = is_on_one_host ? fmt::format("{}:{}:{}", prefix, this_host(), port)
                                : fmt::format("{}:{}:{}{}", prefix, environment.get("MASTER_ADDR"),
                                              port, kubernetes_scope(environment)),
          .may_span_hosts = !is_on_one_host};
}

std::optional<FoundJob> job_at_rendezvous(const Ancestry& ancestry, const Words& argv) {
  const Environment& environment = ancestry.environment();
  if (const auto flags =
          flags_of(argv, {"torchrun", "torch.distributed.run", "torch.distributed.launch"}))
    return torchrun_node(environment, *flags);
  if (auto node = deepspeed_node(environment, argv)) return node;
  // In a pod we are the whole node, unless something in the pod has numbered us since.
  if (ancestry.depth_of({"PET_NNODES"}) <= ancestry.depth_of({"RANK", "LOCAL_RANK"})) {
    if (auto node = torchrun_node(environment, {})) return node;
  }
  return job_by_variables(ancestry);
}

}  // namespace kernwire::cli
