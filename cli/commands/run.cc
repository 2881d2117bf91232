#include "cli/commands/commands.h"
#include "cli/legacy/variables.h"
#include "cli/run/job.h"
#include "cli/run/launch.h"
#include "common/cuda/counter_names.h"
#include "common/launch/run_spec.h"
#include "common/os/error.h"
#include "common/text/text.h"
#include "common/values/rank_list.h"

namespace kernwire::cli {
namespace {

struct RunOptions {
  std::vector<std::string> argv, agents, captures;
  std::string cwd, name, cupti, ssh, count, job, ranks;
  std::vector<std::string> counters;
  std::string kernel, launch_count;
  int64_t launch_skip = 0;
  std::string legacy_config, trace;
  Pairs variables, tags;
  int64_t timeout = 0, delay = 0, duration = 0, buffer = 0;
  bool paused = false, pytorch = false, stacks = false, no_job = false, is_private = false;
  LaunchOptions launch;
};

void add_capture_range(v1::RunSpec& run, const std::string& range) {
  if (range == "cudaProfilerApi") return run.set_capture_profiler_api(true);
  if (range.starts_with("nvtx:")) return run.add_capture_nvtx(range.substr(5));
  throw UsageError("--capture-range takes cudaProfilerApi or nvtx:NAME, and not '" + range + "'." +
                   suggestion(range, {"cudaProfilerApi"}));
}

int32_t agent_count(const RunOptions& options) {
  if (options.count.empty()) return 0;
  if (options.agents.empty()) throw UsageError("--count is for --on LABEL=VALUE. Give that too.");
  if (options.count == "all") return -1;
  const int64_t count = parse_integer(options.count).value_or(0);
  if (count < 1 || count > INT32_MAX)
    throw UsageError("--count takes a number from 1, or `all`, and not '" + options.count + "'.");
  return static_cast<int32_t>(count);
}

void add_counter_names(v1::RunSpec& run, const RunOptions& options) {
  for (const std::string& list : options.counters) {
    v1::CounterRequest& request = *run.mutable_counters();
    for (const std::string& name : split_counter_list(list)) request.add_names(valid_utf8(name));
  }
}

void choose_launches(v1::RunSpec& run, const RunOptions& options) {
  if (options.kernel.empty() && options.launch_skip == 0 && options.launch_count.empty()) return;
  if (!run.has_counters()) {
    throw UsageError(
        "--kernel, --launch-skip and --launch-count choose the launches for --counters. Give that "
        "too, or filter a trace with `kernwire report --kernel`.");
  }
  v1::CounterRequest& request = *run.mutable_counters();
  request.set_kernel(valid_utf8(options.kernel));
  request.set_launch_skip(options.launch_skip);
  if (options.launch_count.empty()) return;
  const int64_t count = parse_integer(options.launch_count).value_or(0);
  if (count < 1 && options.launch_count != "all") {
    throw UsageError("--launch-count takes a number from 1, or `all`, and not '" +
                     options.launch_count + "'.");
  }
  request.set_launch_count(count < 1 ? -1 : count);
}

void add_job(v1::RunSpec& run, const RunOptions& options, const Environment& environment,
             bool runs_here) {
  if (options.no_job && !options.job.empty())
    throw UsageError("give --job or --no-job, and not both.");
  if (options.no_job) return;
  check_label("the job's key", options.job);
  // Our own launcher says nothing of a run on another host.
  const auto job =
      runs_here ? find_job(environment, options.argv, options.job) : find_job({}, {}, options.job);
  if (job) *run.mutable_job() = *job;
}

v1::LaunchRequest request_for(const RunOptions& options, const Environment& environment) {
  v1::LaunchRequest request;
  request.set_count(agent_count(options));
  for (const std::string& agent : options.agents) request.add_agents(valid_utf8(agent));
  v1::RunSpec& run = *request.mutable_run();
  run.mutable_argv()->Add(options.argv.begin(), options.argv.end());
  run.set_cwd(options.cwd);
  for (const auto& [key, value] : options.variables) run.add_env(key + "=" + value);
  run.set_name(options.name);
  run.mutable_tags()->insert(options.tags.begin(), options.tags.end());
  run.set_is_private(options.is_private);
  check_label("the ssh destination", options.ssh);
  run.set_ssh(options.ssh);
  const bool runs_here = options.agents.empty() && options.ssh.empty();
  add_job(run, options, environment, runs_here);
  if (!options.ranks.empty()) run.set_ranks(RankList::parse(options.ranks).text());
  // The program may change directory before it needs CUPTI.
  const bool is_path_here = runs_here && !options.cupti.empty();
  run.set_cupti(is_path_here ? fs::absolute(options.cupti).native() : options.cupti);
  run.set_buffer_bytes(options.buffer);
  run.set_timeout_ns(options.timeout);
  run.set_delay_ns(options.delay);
  run.set_duration_ns(options.duration);
  run.set_paused(options.paused);
  run.set_pytorch(options.pytorch);
  run.set_stacks(options.stacks);
  for (const std::string& range : options.captures) add_capture_range(run, range);
  if (options.trace == "kernels") run.set_trace(v1::TRACE_KERNELS);
  if (options.trace == "all") run.set_trace(v1::TRACE_ALL);
  add_counter_names(run, options);
  add_legacy_log(run, environment, {options.legacy_config, runs_here, options.launch.strict});
  choose_launches(run, options);
  return request;
}

}  // namespace

void add_run(Command& root) {
  Command command = root.add("run", "Run a program, record it and print a summary",
                             "kernwire run --name baseline -- python train.py --epochs 1");
  auto& options = command.keep<RunOptions>();
  command.rest(options.argv);
  command.texts("--on", options.agents, "AGENT",
                "Run on the named agent, or give LABEL=VALUE for any idle agent with that label; "
                "repeat it for several");
  command.text("--count", options.count, "N|all",
               "How many idle agents to run on for each --on LABEL=VALUE");
  command.text("--ssh", options.ssh, "DESTINATION",
               "Run on a remote host through ssh; Kernwire need not be installed there");
  command.text("--cwd", options.cwd, "DIR", "The program's working directory");
  command.pairs("--env", options.variables, "Set an environment variable for the program");
  command.text("--name", options.name, "NAME", "A name to find the session by");
  command.pairs("--tag", options.tags, "A tag to find the session by");
  command.flag("--private", options.is_private,
               "Hide the session from everyone but you and admins");
  command.text("--job", options.job, "KEY",
               "Put all your runs that have this key in one session; by default, the key comes "
               "from srun or mpirun");
  command.flag("--no-job", options.no_job,
               "Give this run a session of its own, even under srun or mpirun");
  command.text("--ranks", options.ranks, "LIST", "Record only these ranks, such as 0,8-15");
  command.duration("--timeout", options.timeout,
                   "End the program after this long, and keep the data");
  command.duration("--delay", options.delay, "Wait this long before recording starts");
  command.duration("--duration", options.duration,
                   "Stop recording after this long; the program keeps running");
  command.texts("--capture-range", options.captures, "RANGE",
                "Record only between cudaProfilerStart and cudaProfilerStop (cudaProfilerApi), or "
                "only inside an NVTX range (nvtx:NAME)");
  command.flag("--paused", options.paused, "Record nothing until `kernwire start`");
  command.choice("--trace", options.trace, {"kernels", "standard", "all"},
                 "What to record: `kernels` is only kernels and NVTX, and costs least; `standard` "
                 "(the default) is everything but trivial API calls; `all` adds those");
  command.flag("--pytorch", options.pytorch,
               "Label PyTorch's steps, modules, backward, optimizer and data loading");
  command.flag("--stacks", options.stacks,
               "Record the native and Python stack of each launch, copy, synchronisation and "
               "allocation");
  command.texts("--counters", options.counters, "LIST",
                "Measure hardware counters instead of recording a timeline: overview, memory, "
                "branching, roofline, or names from `kernwire counters`");
  command.text("--kernel", options.kernel, "REGEX",
               "With --counters, measure only kernels whose names match");
  command.count("--launch-skip", options.launch_skip,
                "With --counters, skip each kernel's first N launches");
  command.text("--launch-count", options.launch_count, "N|all",
               "With --counters, how many launches of each kernel to measure; by default, 3");
  command.text(
      "--legacy-config", options.legacy_config, "FILE",
      "Write the legacy profiler's log, as CUDA_PROFILE=1 does, with the options in this file");
  options.launch.add_to(command);
  command.text("--cupti", options.cupti, "PATH", "The libcupti to use, or its folder");
  command.size("--buffer-size", options.buffer,
               "The most memory that each process may use to buffer records; by default, 256MiB");
  command.on_run([&options](const Settings& settings) {
    return launch(settings, request_for(options, settings.environment()), options.launch);
  });
}

}  // namespace kernwire::cli
