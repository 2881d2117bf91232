// Hardware counters, in a run that asks for them. The work is in counters/.

#include "agent/probe/instruments/counters/launch_meter.h"

namespace kernwire::probe {

std::unique_ptr<Instrument> make_counters(const ProbeParts& parts) {
  if (parts.link.header().counters.metrics.front() == '\0') return nullptr;
  try {
    auto meter = std::make_unique<LaunchMeter>(parts, ProfilerLibrary(parts.cupti_path));
    // A kernel's record has no times while we count.
    parts.tracing.hand_over_kernels();
    return meter;
  } catch (const ProfilerFailure& failure) {
    parts.link.report(Status::kCountersFailed, failure.result, failure.what());
    parts.link.report(Status::kTracingInstead);
    return nullptr;
  }
}

}  // namespace kernwire::probe
