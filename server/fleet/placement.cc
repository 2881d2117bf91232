#include "server/fleet/placement.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/launch/agent_labels.h"
#include "common/launch/launch_rights.h"
#include "common/os/error.h"
#include "common/text/text.h"
#include "common/values/units.h"

namespace kernwire::server {
namespace {

using Members = std::vector<Fleet::Member>;

constexpr size_t kMostNamed = 8;

struct Launcher {
  std::string user;
  bool is_admin;

  auto refusal_by(const v1::Agent& agent) const { return launch_refusal(agent, user, is_admin); }
};

bool is_among(const Members& members, const std::string& name) {
  return std::ranges::any_of(
      members, [&](const Fleet::Member& member) { return member.agent.name() == name; });
}

std::vector<std::string> labels_of(const v1::Agent& agent) {
  std::vector<std::string> labels;
  for (const auto& [key, value] : agent.labels()) labels.push_back(key + "=" + value);
  return labels;
}

// The label is absent where the agent's host has only loopback.
std::string master_address(const v1::Agent& agent) {
  const auto label = agent.labels().find(kMasterAddressLabel);
  return label != agent.labels().end() ? label->second : agent.host();
}

[[noreturn]] void refuse_unknown(const Members& members, const std::string& selector) {
  std::vector<std::string> known;
  for (const Fleet::Member& member : members) {
    known.push_back(member.agent.name());
    std::ranges::move(labels_of(member.agent), std::back_inserter(known));
  }
  throw Error(ErrorCode::kNotFound,
              members.empty()
                  ? "no agent is connected to this collector. Start kernwire-agent on the GPU host."
                  : fmt::format("no connected agent matches '{}'.{} `kernwire agents` lists them.",
                                selector, suggestion(selector, known)));
}

void take_by_name(const Fleet::Member& member, const Launcher& launcher, Members& chosen) {
  const std::string& name = member.agent.name();
  if (is_among(chosen, name))
    throw Error(ErrorCode::kInvalid, "--on names the agent " + name + " twice. Name each once.");
  if (const auto refusal = launcher.refusal_by(member.agent))
    throw Error(ErrorCode::kDenied, *refusal);
  chosen.push_back(member);
}

void take_by_label(const Members& members, const v1::LaunchRequest& request,
                   const std::string& label, const Launcher& launcher, Members& chosen) {
  const int64_t wanted = request.count() == 0 ? 1 : request.count();
  int64_t taken = 0;
  std::vector<std::string> passed_over;
  std::string first_refusal;
  for (const Fleet::Member& member : members) {
    const v1::Agent& agent = member.agent;
    if (taken == wanted || std::ranges::count(labels_of(agent), label) == 0) continue;
    const bool named =
        is_among(chosen, agent.name()) || std::ranges::count(request.agents(), agent.name()) > 0;
    const auto refusal = launcher.refusal_by(agent);
    if (refusal && first_refusal.empty()) first_refusal = " Note that " + *refusal;
    const char* obstacle = named                       ? "is in this run already"
                           : refusal                   ? "is not open to you"
                           : !agent.sessions().empty() ? "is busy"
                                                       : nullptr;
    if (obstacle != nullptr) {
      passed_over.push_back(agent.name() + " " + obstacle);
    } else {
      chosen.push_back(member);
      ++taken;
    }
  }
  if (taken >= std::max<int64_t>(wanted, 1)) return;
  if (taken == 0 && passed_over.empty()) refuse_unknown(members, label);
  passed_over.resize(std::min(passed_over.size(), kMostNamed));
  throw Error(
      ErrorCode::kPrecondition,
      fmt::format(
          "the run needs {} with {}, and there {}{}{}. Wait, {}or name agents with --on.{}",
          counted(std::max<int64_t>(wanted, 1), "idle agent"), label,
          taken == 0 ? "is none" : fmt::format("{} only {}", taken == 1 ? "is" : "are", taken),
          passed_over.empty() ? "" : ": ", fmt::join(passed_over, ", "),
          wanted > 1 ? "lower --count, " : "", first_refusal));
}

}  // namespace

Members choose_agents(const Members& members, const v1::LaunchRequest& request,
                      const std::string& user, bool is_admin) {
  const Launcher launcher{user, is_admin};
  Members chosen;
  bool has_label = false;
  for (const std::string& selector : request.agents()) {
    const auto named = std::ranges::find(
        members, selector, [](const Fleet::Member& member) { return member.agent.name(); });
    if (named != members.end()) {
      take_by_name(*named, launcher, chosen);
    } else {
      take_by_label(members, request, selector, launcher, chosen);
      has_label = true;
    }
  }
  if (request.count() != 0 && request.count() != 1 && !has_label)
    throw Error(ErrorCode::kInvalid,
                "--count is for --on LABEL=VALUE. Leave it out, or give a label.");
  return chosen;
}

v1::RunSpec run_for_rank(const v1::LaunchRequest& request, const Members& chosen, size_t rank) {
  v1::RunSpec run = request.run();
  // An agent takes a job with several tasks as our word that we set the run's first variables. So a
  // request must not set `tasks` itself.
  if (run.has_job()) run.mutable_job()->clear_tasks();
  // With `--count all`, even a single agent gets these variables, so that a script does not depend
  // on how many agents were idle.
  if (chosen.size() == 1 && request.count() == 0) return run;
  run.mutable_job()->set_task(static_cast<int64_t>(rank));
  run.mutable_job()->set_tasks(std::ssize(chosen));
  const auto value_of = [&](const std::string& name, std::string value) {
    for (const std::string& entry : request.run().env()) {
      if (entry.starts_with(name + "=")) value = entry.substr(name.size() + 1);
    }
    return value;
  };
  const std::string place = std::to_string(rank);
  const std::string count = std::to_string(chosen.size());
  const std::string address = value_of("MASTER_ADDR", master_address(chosen.front().agent));
  const std::string port = value_of("MASTER_PORT", "29500");
  // The user's own come after these, and so replace them. torchrun reads PET_ variables as flags.
  run.clear_env();
  for (const std::string& entry :
       {"RANK=" + place, "NODE_RANK=" + place, "WORLD_SIZE=" + count, std::string("LOCAL_RANK=0"),
        "MASTER_ADDR=" + address, "MASTER_PORT=" + port, "PET_NNODES=" + count,
        "PET_NODE_RANK=" + place, "PET_MASTER_ADDR=" + address, "PET_MASTER_PORT=" + port}) {
    run.add_env(entry);
  }
  run.mutable_env()->MergeFrom(request.run().env());
  return run;
}

}  // namespace kernwire::server
