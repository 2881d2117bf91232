// kernwire-sql: does one job, or a run of sealings, for the collector, which is on the socket that
// is our stdin.

#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <fstream>

#include "common/os/message_pipe.h"
#include "common/os/resource_limits.h"
#include "common/text/text.h"
#include "server/engine/jobs.h"
#include "server/engine/timeline/indexer.h"

namespace {

using namespace kernwire;

// With autogroups (see sched(7)), niceness counts only within a session, and the profiled program
// is in another. So work of low priority gets a session of its own, of the same niceness. The
// kernel may refuse that, which costs only the priority.
void give_way_to_other_sessions() {
  const int niceness = getpriority(PRIO_PROCESS, 0);
  if (niceness > 0 && setsid() > 0) std::ofstream("/proc/self/autogroup") << niceness;
}

template <typename Fill>
void reply_with(Fill fill) {
  internal::EngineReply reply;
  fill(reply);
  if (!send_message(STDIN_FILENO, reply)) _exit(1);
}

// False if it failed.
bool do_job(const internal::EngineJob& job) {
  try {
    if (job.has_seal()) {
      reply_with([&](auto& reply) { *reply.mutable_sealed() = engine::seal(job.seal()); });
    } else if (job.has_merge()) {
      engine::merge(job.merge());
    } else if (job.has_recode()) {
      engine::recode(job.recode());
    } else if (job.has_export_job()) {
      engine::export_session(job.export_job(), [](v1::ExportPart& part) {
        reply_with([&](auto& reply) { reply.mutable_exported()->Swap(&part); });
      });
    } else {
      engine::query(job.query(), [](internal::EngineReply& given) {
        reply_with([&](auto& reply) { reply.Swap(&given); });
      });
    }
  } catch (const std::exception& error) {
    reply_with([&](auto& reply) { reply.set_error(valid_utf8(error.what())); });
    return false;
  }
  reply_with([](auto& reply) { reply.set_done(true); });
  return true;
}

}  // namespace

int main(int argc, char** argv) {
  fit_address_limit();
  // This kind outlives the thread that started it, and ends with its socket.
  if (argc == 2 && std::string_view(argv[1]) == "--timeline") {
    engine::serve_index_jobs(STDIN_FILENO);
    _exit(0);
  }
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  give_way_to_other_sessions();
  std::signal(SIGXFSZ, SIG_IGN);
  internal::EngineJob job;
  if (!receive_message(STDIN_FILENO, job)) {
    std::fputs("kernwire-sql is for kernwire-server to run.\n", stderr);
    return 2;
  }
  while (do_job(job) && job.has_seal() && receive_message(STDIN_FILENO, job)) {
  }
  _exit(0);
}
