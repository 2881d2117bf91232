// The probe redirects a few calls that CUPTI makes, or that others make to CUPTI. Call these from
// InitializeInjection.
#pragma once

#include <string>

#include "agent/probe/cupti_api.h"

namespace kernwire::probe {

// Makes CUPTI read our steady clock in place of the system's. CUPTI has a call for this, but from
// 12.6 Update 2 to 13.0 that call can zero kernels' times.
void give_cupti_the_steady_clock(const std::string& cupti_path);

// Makes the threads that CUPTI starts block every signal. They exist only because of us, and a
// signal that the program means to wait for would kill it if one of them received it.
void keep_signals_from_cupti_threads(const std::string& cupti_path);

// Tells the agent when one of the program's own libraries asks for CUPTI and is refused, as
// torch.profiler is. CUPTI itself gives the first subscriber no sign of that.
void watch_for_other_subscribers(const CuptiApi& cupti, uint32_t version);

}  // namespace kernwire::probe
