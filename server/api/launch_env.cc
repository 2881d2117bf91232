#include "server/api/launch_env.h"

#include "common/launch/withheld_env.h"
#include "common/os/error.h"
#include "common/text/text.h"

namespace kernwire::server {

void check_env(const v1::RunSpec& run) {
  for (const std::string& entry : run.env()) {
    if (entry.find('=') == std::string::npos)
      throw Error(ErrorCode::kInvalid, "each of a run's variables must have the form KEY=VALUE.");
  }
  if (run.withheld_env().empty()) return;
  throw Error(
      ErrorCode::kPrecondition,
      "the launch lacks the values of " + shell_join(run.withheld_env()) +
          ", which a collector does not keep. Put them in `env`, and clear `withheld_env`.");
}

void prepare_to_store(v1::LaunchRequest& launch, const std::string& first_source) {
  withhold_env(*launch.mutable_run());
  launch.set_id(launch.run().withheld_env().empty() ? "" : first_source);
}

void require_sealing_key(const v1::Agent& agent) {
  if (!agent.sealing_key().empty()) return;
  throw Error(ErrorCode::kPrecondition,
              "the agent " + agent.name() +
                  " runs a Kernwire version that this collector can't work with. Upgrade that "
                  "agent, and all of the pool's collectors.");
}

}  // namespace kernwire::server
